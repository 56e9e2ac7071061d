package main

import (
	"context"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
)

func checkCommand() *cli.Command {
	return operandVerb(cli.Command{
		Name:    "sluiced check",
		Summary: "Say what Sluice makes of each key in a slurm.conf and its gres.conf.",
		Usage:   []string{"FILE"},
	}, nil, "name one slurm.conf", func(_ context.Context, env *cli.Env, path string) error {
		return slurmconf.Check(env.Stdout, path)
	})
}
