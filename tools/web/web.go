// Package web has the commands for those who reach the cluster over HTTP: "sluice web" and "sluice revoke".
package web

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
)

// Command describes "sluice web".
func Command() *cli.Command {
	var user string
	var bare bool
	table := append(getopt.Table{
		{Long: "user", Arg: "name", Help: "a link for this user, if you are root or run the cluster", Set: getopt.String(&user)},
		{Long: "url", Help: "print only the address, which is also the REST API's", Set: getopt.Flag(&bare)},
	}, cli.HelpOnly()...)
	return &cli.Command{
		Name: "web", Summary: "Print a link that logs you in to the workbench. It works once, within five minutes.", Usage: []string{"[options]"},
		Options: func() getopt.Table { return table },
		Run: func(ctx context.Context, env *cli.Env) error {
			if err := env.ParseOptions(table); err != nil {
				return err
			}
			return printLink(ctx, env, user, bare)
		},
	}
}

func printLink(ctx context.Context, env *cli.Env, user string, bare bool) error {
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	cluster, err := conn.Ping(ctx)
	switch {
	case err != nil:
		return err
	case cluster.Web == "":
		return errors.New("the gateway serves no HTTP; start it with --rest")
	case bare:
		fmt.Fprintln(env.Stdout, cluster.Web)
		return nil
	}
	token, err := conn.LinkToken(ctx, user)
	if err == nil {
		// What follows # is never sent, so the token reaches no log of a proxy's.
		fmt.Fprintf(env.Stdout, "%s/#/login/%s\n", cluster.Web, token)
	}
	return err
}
