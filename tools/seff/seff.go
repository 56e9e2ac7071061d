// Package seff is the command that says how well a job used what it was given.
package seff

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command returns seff.
func Command() *cli.Command {
	return &cli.Command{
		Name:    "seff",
		Summary: "Say how well a job used its CPUs, memory and GPUs, and what to ask for next time.",
		Usage:   []string{"job..."},
		Options: table,
		Sections: func() []cli.Section {
			return []cli.Section{{Title: "Which job", Text: "An array's id means its last task; name others as `41_7`. " +
				"The figures are those of steps that have ended, in the job's last attempt.\n"}}
		},
		Run: run,
	}
}

func table() getopt.Table { return cli.HelpOptions('h') }

func run(ctx context.Context, env *cli.Env) error {
	ids, err := env.Parse(table())
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		return errors.New("give the id of a job")
	}
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for i, id := range ids {
		used, err := find(ctx, conn, id)
		if err != nil {
			return err
		}
		if i > 0 {
			fmt.Fprintln(env.Stdout)
		}
		for _, line := range used.lines() {
			fmt.Fprintln(env.Stdout, line)
		}
	}
	return nil
}

// statusNotFound is that of Slurm's seff.
const statusNotFound = 2

func find(ctx context.Context, conn *client.Client, id string) (*usage, error) {
	ref, err := jobref.Parse(id)
	if err != nil {
		return nil, fmt.Errorf("Invalid job id: %.40s", id)
	}
	var found *usage
	for page, err := range conn.History(ctx, api.HistoryRequest{Filter: api.JobFilter{IDs: []api.Value{api.Value(id)}}, Steps: true}) {
		if err != nil {
			return nil, err
		}
		for i := range page.Records {
			record := &page.Records[i]
			if found == nil || record.Job.JobID == ref.ID && found.job.JobID != ref.ID {
				found = newUsage(record, page.Cluster, page.Time)
			}
			if record.Job.JobID == found.job.JobID {
				found.addSteps(record.Steps)
			}
		}
	}
	if found == nil {
		return nil, &cli.Failure{Line: "Job not found.", Status: statusNotFound}
	}
	return found, nil
}
