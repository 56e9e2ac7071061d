// Package sbatch submits batch scripts.
package sbatch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command describes sbatch.
func Command() *cli.Command {
	return &cli.Command{
		Name:         "sbatch",
		Summary:      "Submit a batch script, from a file or from standard input.",
		Usage:        []string{"[options] [: options]... [script [args...]]", "[options] --wrap=command"},
		Options:      func() getopt.Table { return new(options).table() },
		Sections:     sections,
		SyntaxStatus: jobopts.BadOptionStatus,
		Run:          run,
	}
}

func run(ctx context.Context, env *cli.Env) error {
	env.BeginConnecting()
	o, components, err := prepare(env)
	if err != nil {
		return err
	}
	cluster, err := o.Connect(ctx, env)
	if err != nil {
		return o.failed(env, err)
	}
	defer cluster.Close()
	name, err := o.clusterName(ctx, cluster)
	if err != nil {
		return err
	}
	results, err := cluster.SubmitComponents(ctx, components...)
	for _, result := range results {
		jobopts.PrintNotices(env, result.Notices)
		o.printWarnings(env, result.Warnings)
		if result.Estimate != nil {
			jobopts.PrintEstimate(env, result.Estimate)
		}
	}
	if err != nil {
		return o.failed(env, err)
	}
	if o.Request.TestOnly {
		return nil
	}
	result := results[0]
	o.printID(env, result.JobID, name)
	if !o.wait {
		return nil
	}
	if err := env.Stdout.Flush(); err != nil {
		return err
	}
	jobs, err := cluster.Wait(ctx, result.JobID)
	if err != nil {
		return fmt.Errorf("Unable to wait for job %d: %w", result.JobID, err)
	}
	return cli.Exit(ExitStatus(jobs))
}

// clusterName checks -M. Without it there is nothing to ask, and the name is empty.
func (o *options) clusterName(ctx context.Context, cluster *client.Client) (string, error) {
	if o.Clusters == "" {
		return "", nil
	}
	reply, err := cluster.Ping(ctx)
	if err != nil {
		return "", fmt.Errorf("Batch job submission failed: %w", err)
	}
	return reply.Cluster, cli.CheckClusters(o.Clusters, reply.Cluster)
}

// failed reports that no job was submitted, as far as sbatch knows.
func (o *options) failed(env *cli.Env, err error) error {
	message := err.Error()
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		// Slurm's test leaves out what the nodes lack.
		if refusal.Detail != "" && (!o.Request.TestOnly || !strings.HasSuffix(refusal.Detail, "can not be satisfied")) {
			env.Errorf("%s", refusal.Detail)
		}
		message = refusal.Message
	}
	if o.Request.TestOnly {
		return cli.Failf("allocation failure: %s", message)
	}
	env.Errorf("%s%s", jobopts.Lead("Batch job submission failed", err), message)
	return jobopts.Status(env, "SLURM_EXIT_ERROR")
}

// printWarnings tells only people about mail. Workflow tools ask for it as a matter of course, and
// some read standard error as part of the reply.
func (o *options) printWarnings(env *cli.Env, warnings []string) {
	for _, warning := range warnings {
		if warning != jobspec.MailWarning || o.Verbose || env.SpeaksToTerminal() {
			env.Warnf("%s", warning)
		}
	}
}

func (o *options) printID(env *cli.Env, id uint64, cluster string) {
	lead, join := "Submitted batch job ", " on cluster "
	if o.parsable {
		lead, join = "", ";"
	}
	if cluster == "" {
		join = ""
	}
	if !o.Quiet {
		fmt.Fprintf(env.Stdout, "%s%d%s%s\n", lead, id, join, cluster)
	}
}

// ExitStatus is the highest among an array's tasks. A signal counts as 1, and so does a failure that
// left no exit code. As in Slurm, a job that was cancelled before it started counts as 0.
func ExitStatus(jobs []api.Job) int {
	status := 0
	for i := range jobs {
		job := &jobs[i]
		status = max(status, job.Exit.Code)
		if job.Exit.Signal != 0 || job.State == api.Failed || job.State == api.NodeFail || job.State == api.Deadline {
			status = max(status, 1)
		}
	}
	return status
}
