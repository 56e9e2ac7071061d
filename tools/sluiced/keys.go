package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/getopt"
)

func initCommand() *cli.Command {
	var out, addresses, routePorts, secure string
	return optionsVerb(cli.Command{
		Name:    "sluiced init",
		Summary: "Make the keys and certificates of a cluster on many machines.",
		Usage:   []string{"--out DIR --bus HOST:PORT[,HOST:PORT...] [options]"},
	}, getopt.Table{
		{Long: "out", Arg: "dir", Help: "the folder to keep them in", Set: getopt.String(&out)},
		{Long: "bus", Arg: "list", Help: "1, 3 or 5 bus servers, as other machines reach them (default port 4222)", Set: getopt.String(&addresses)},
		{Long: "route-port", Arg: "list", Help: "where the servers reach each other: one port, or one each (default: PORT + 2000)", Set: getopt.String(&routePorts)},
		{Long: "tls", Arg: "on|off", Help: "whether clients use TLS (default: on, unless every server is on loopback)", Set: getopt.String(&secure)},
	}, func(_ context.Context, env *cli.Env) error {
		if out == "" || addresses == "" {
			return errors.New("both --out and --bus are needed")
		}
		servers, err := credential.ParseServers(addresses, routePorts)
		if err != nil {
			return err
		}
		clientTLS, known := map[string]bool{"": credential.BeyondLoopback(servers), "on": true, "off": false}[secure]
		if !known {
			return fmt.Errorf(`--tls takes "on" or "off", not %q`, secure)
		}
		folder := credential.Folder(out)
		if err := folder.Init(servers, clientTLS); err != nil {
			return err
		}
		fmt.Fprintf(env.Stdout, "Copy %s to the machines of the bus and the services.\n"+
			"\"sluiced credential\" issues one for each node and login machine.\n", folder.ServerPath())
		return nil
	})
}

func fromOption(path *string) getopt.Option {
	return getopt.Option{Long: "from", Arg: "dir", Help: `the folder that "sluiced init" made`, Set: getopt.String(path)}
}

var errNoFolder = errors.New(`name the folder that "sluiced init" made with --from`)

func credentialCommand() *cli.Command {
	var from, node, login, revoke, out string
	return optionsVerb(cli.Command{
		Name:    "sluiced credential",
		Summary: "Issue or revoke the credential of a compute node or a login machine.",
		Usage:   []string{"--from DIR (--node NAME | --login NAME) --out FILE", "--from DIR --revoke NAME"},
	}, getopt.Table{
		fromOption(&from),
		{Long: "node", Arg: "name", Help: "for the agent of this node in slurm.conf, and the node's users", Set: getopt.String(&node)},
		{Long: "login", Arg: "name", Help: "for the users of a login machine", Set: getopt.String(&login)},
		{Long: "out", Arg: "file", Help: "where to write it", Set: getopt.String(&out)},
		{Long: "revoke", Arg: "name", Help: "refuse every credential issued under this name so far", Set: getopt.String(&revoke)},
	}, func(_ context.Context, env *cli.Env) error {
		folder := credential.Folder(from)
		switch {
		case from == "":
			return errNoFolder
		case revoke == "" && out != "" && (node == "") != (login == ""):
			return folder.Issue(node+login, node != "", out)
		case revoke == "" || node+login+out != "":
			return errors.New("give --out and one of --node and --login, or else --revoke alone")
		}
		if err := folder.Revoke(revoke); err != nil {
			return err
		}
		fmt.Fprintf(env.Stdout, "Copy %s to every bus server. Each then refuses %s, and ends its connections.\n", folder.ServerPath(), revoke)
		return nil
	})
}

func rotateCommand() *cli.Command {
	var from string
	var retire bool
	return optionsVerb(cli.Command{
		Name:    "sluiced rotate",
		Summary: "Add a new signing key, or retire the old ones.",
		Usage:   []string{"--from DIR [--retire]"},
	}, getopt.Table{
		fromOption(&from),
		{Long: "retire", Help: "stop accepting all keys but the newest", Set: getopt.Flag(&retire)},
	}, func(_ context.Context, env *cli.Env) error {
		if from == "" {
			return errNoFolder
		}
		folder := credential.Folder(from)
		change, next := folder.Rotate, "Both keys are now valid. Nothing needs a restart. Next:\n"+
			"  1. Copy %s to the bus servers, and then to the services.\n"+
			"  2. Issue each node's and login machine's credential again, and copy it there.\n"+
			"  3. Run this again with --retire.\n"
		if retire {
			change, next = folder.Retire, "Copy %s to every bus server. Each then refuses what the old keys signed.\n"
		}
		if err := change(); err != nil {
			return err
		}
		fmt.Fprintf(env.Stdout, next, folder.ServerPath())
		return nil
	})
}
