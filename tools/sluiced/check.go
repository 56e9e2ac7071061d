package main

import (
	"context"
	"errors"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
)

func checkCommand() *cli.Command {
	options := func() getopt.Table { return cli.HelpOptions('h') }
	return &cli.Command{
		Name:    "sluiced check",
		Summary: "Say what Sluice makes of each key in a slurm.conf and its gres.conf.",
		Usage:   []string{"FILE"},
		Options: options,
		Run: func(_ context.Context, env *cli.Env) error {
			files, err := env.Parse(options())
			if err != nil {
				return err
			}
			if len(files) != 1 {
				return errors.New("name one slurm.conf")
			}
			return slurmconf.Check(env.Stdout, files[0])
		},
	}
}
