package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/textfile"
	"github.com/sluice-hpc/sluice/internal/ticket"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const maxTokenBytes = 16 << 10

// RevokeCommand describes "sluice revoke".
func RevokeCommand() *cli.Command {
	var user string
	var all bool
	table := append(getopt.Table{
		{Long: "all", Help: "revoke every token and session so far, in place of one", Set: getopt.Flag(&all)},
		{Long: "user", Arg: "name", Help: "whose they are (default: the token's user, or you); others' are for administrators", Set: getopt.String(&user)},
	}, cli.HelpOnly()...)
	return &cli.Command{
		Name: "revoke", Summary: "Revoke the token on standard input, with its renewals, or all of a user's.", Usage: []string{"[options] <token", "--all [options]"},
		Options: func() getopt.Table { return table },
		Run: func(ctx context.Context, env *cli.Env) (err error) {
			if err := env.ParseOptions(table); err != nil {
				return err
			}
			var token string
			if !all {
				if token, err = readToken(env.Stdin); err != nil {
					return err
				}
			}
			return revoke(ctx, env, user, token)
		},
	}
}

// readToken takes a token from a reader and not from an argument, which other users could see.
func readToken(in io.Reader) (string, error) {
	text, err := textfile.ReadAll(in, maxTokenBytes)
	token := strings.TrimPrefix(strings.TrimSpace(text), locate.EnvSlurmToken+"=")
	if _, ok := ticket.Read(token); err == nil && !ok {
		err = errors.New("standard input is not a token")
	}
	return token, err
}

// revoke ends a token, or without one all of the user's.
func revoke(ctx context.Context, env *cli.Env, user, token string) error {
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	request := api.RevokeRequest{User: user}
	if claims, ok := ticket.Read(token); ok {
		// A revocation holds only under the name that the token is admitted by.
		cluster, err := conn.Cluster(ctx, api.ClusterRequest{})
		if err != nil {
			return err
		}
		request = api.RevokeRequest{User: cmp.Or(user, ticket.Claim(token, cluster.Config.Tokens.UserClaim), claims.User), ID: claims.ID, Until: claims.Until()}
	}
	if _, err := conn.Revoke(ctx, request); err != nil {
		return err
	}
	what := "the token"
	if request.ID == "" {
		// Tokens are dated to the second, so one made in this second would count as revoked.
		what = "all tokens"
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	}
	fmt.Fprintf(env.Stdout, "Revoked %s of %s\n", what, cmp.Or(request.User, conn.User()))
	return nil
}
