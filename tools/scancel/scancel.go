// Package scancel cancels and signals jobs.
package scancel

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Slurm's scancel exits with the low byte of its error numbers, 2002 and 2017.
const (
	statusDenied = 210
	statusNoStep = 225
)

// Command returns scancel.
func Command() *cli.Command {
	return &cli.Command{
		Name:     "scancel",
		Summary:  "Cancel jobs, or send them a signal.",
		Usage:    []string{"[options] [job[_tasks|+part][.step]...]"},
		Options:  func() getopt.Table { return new(options).table() },
		Sections: sections,
		Run:      run,
	}
}

func sections() []cli.Section {
	return []cli.Section{{
		Title: "Jobs",
		Text: "A job must match every filter that is given. Cancelling sends SIGTERM, and SIGKILL after\n" +
			"KillWait seconds. Other signals reach the batch shell only with `--batch` or `--full`.",
		Header: []string{"Operand", "Meaning"},
		Rows: [][]string{
			{"41", "a job, every task of an array, or every part of a heterogeneous job"},
			{"41_7, 41_[1-3,9]", "tasks of an array"},
			{"41+1", "one part of a heterogeneous job"},
			{"41.0", "one step; the job and its other steps carry on"},
			{"41.batch", "the batch shell, as with --batch; the signal defaults to KILL"},
		},
	}, {
		Title:  "Exit status",
		Header: []string{"Status", "Meaning"},
		Rows: [][]string{
			{"0", "done; a plain cancel of a job that has finished or does not exist counts as done"},
			{"1", "bad input, no cluster, or no such job when a signal, filter, step or -i was given"},
			{"210", "a job belongs to someone else"},
			{"225", "the job has no such step, or the step has ended"},
		},
	}}
}

// target is jobs that one kind of request can serve.
type target struct {
	// step is empty for whole jobs.
	step string
	// ids is empty when the filters alone choose.
	ids []api.Value
}

// parseTargets groups the operands by step, in order of first mention.
func parseTargets(operands []string) ([]target, error) {
	var targets []target
	for _, operand := range operands {
		items := jobref.SplitList(operand)
		if len(items) == 0 {
			return nil, fmt.Errorf("Invalid job id %s", operand)
		}
		for _, item := range items {
			ref, err := jobref.Parse(item)
			if err != nil {
				return nil, fmt.Errorf("Invalid job id %s", item)
			}
			i := slices.IndexFunc(targets, func(t target) bool { return t.step == ref.Step })
			if i < 0 {
				i, targets = len(targets), append(targets, target{step: ref.Step})
			}
			job, _, _ := strings.Cut(item, ".")
			targets[i].ids = append(targets[i].ids, api.Value(job))
		}
	}
	return targets, nil
}

func run(ctx context.Context, env *cli.Env) error {
	c := &canceller{env: env, answers: bufio.NewScanner(env.Stdin)}
	operands, err := env.Parse(c.table())
	if err != nil {
		return err
	}
	targets, err := parseTargets(operands)
	if err != nil {
		return err
	}
	if len(targets) == 0 {
		if len(c.filters()) == 0 {
			return errors.New("No job identification provided")
		}
		targets = []target{{}}
	}
	if c.conn, err = env.ConnectTo(ctx, c.clusters); err != nil {
		return err
	}
	defer c.conn.Close()
	for _, t := range targets {
		if err := c.cancel(ctx, t); err != nil {
			return err
		}
	}
	return cli.Exit(c.status)
}

type canceller struct {
	options
	env     *cli.Env
	conn    *client.Client
	answers *bufio.Scanner
	status  int
}

func (c *canceller) cancel(ctx context.Context, t target) (err error) {
	switch {
	case c.interactive || c.verbosity > 0 && len(c.filters()) > 0:
		if t.ids, err = c.choose(ctx, t); err != nil || len(t.ids) == 0 {
			return err
		}
	case len(t.ids) == 0:
		return c.send(ctx, t)
	}
	for ids := range slices.Chunk(t.ids, api.MaxJobsPerRequest) {
		if err := c.send(ctx, target{step: t.step, ids: ids}); err != nil {
			return err
		}
	}
	return nil
}

func (o *options) request(t target) api.CancelRequest {
	request := api.CancelRequest{Filter: o.filter, Signal: o.signal, Batch: o.batch && !o.full, Full: o.full, Hurry: o.hurry}
	for _, id := range t.ids {
		if t.step != "" {
			id += api.Value("." + t.step)
		}
		request.Filter.IDs = append(request.Filter.IDs, id)
	}
	if t.step != "" {
		request.Batch, request.Full = t.step == api.BatchStep, false
	}
	if request.Batch && request.Signal == 0 {
		request.Signal = int(syscall.SIGKILL)
	}
	return request
}

func (c *canceller) send(ctx context.Context, t target) error {
	request := c.request(t)
	if c.verbosity > 0 {
		for i, id := range t.ids {
			if t.step == "" || t.step == api.BatchStep {
				c.env.Infof("%s job %s", announcement(&request), id)
			} else {
				c.env.Infof("%s step %s", announcement(&request), request.Filter.IDs[i])
			}
		}
	}
	reply, err := c.conn.Cancel(ctx, request)
	if err != nil {
		return err
	}
	for _, failure := range reply.Failures {
		if reply.Changed == 0 || !t.passesOver(failure) {
			c.report(t.step, failure)
		}
	}
	return nil
}

// passesOver reports whether a failure is only a part of a heterogeneous job that the step does not use.
func (t target) passesOver(failure api.JobFailure) bool {
	return t.step != "" && failure.Error.Code == api.CodeInvalidJobID && !slices.Contains(t.ids, failure.JobID) &&
		strings.Contains(string(failure.JobID), "+") && !strings.Contains(string(failure.JobID), ".")
}

func announcement(request *api.CancelRequest) string {
	switch {
	case request.Signal == 0:
		return "Terminating"
	case request.Batch:
		return fmt.Sprintf("Signal %d to batch", request.Signal)
	case request.Full:
		return fmt.Sprintf("Signal %d to full", request.Signal)
	default:
		return fmt.Sprintf("Signal %d to", request.Signal)
	}
}

// report prints a failure where Slurm would, and keeps the worst exit status.
func (c *canceller) report(step string, failure api.JobFailure) {
	status, shown := 1, true
	// The cluster repeats an id that names no job, step and all.
	id, _, noJob := strings.Cut(string(failure.JobID), ".")
	if step != "" && !noJob && failure.Error.Code == api.CodeInvalidJobID {
		status = statusNoStep
	} else if step != "" {
		id += "." + step
	}
	switch failure.Error.Code {
	case api.CodeAccessDenied:
		status = statusDenied
	case api.CodeInvalidJobID, api.CodeJobFinished:
		if c.plain() && step == "" {
			status, shown = 0, c.verbosity > 0
		} else {
			failure.Error, shown = api.ErrInvalidJobID, c.verbosity >= 0
		}
	}
	c.status = max(c.status, status)
	switch {
	case !shown:
	case step == "":
		c.env.Errorf("Kill job error on job id %s: %s", id, failure.Error.Message)
	default:
		c.env.Errorf("Kill job error on job step id %s: %s", id, failure.Error.Message)
	}
}

func (c *canceller) reportNoMatch() {
	if filters := c.filters(); c.verbosity > 0 && len(filters) > 0 {
		c.env.Errorf("No active jobs match ALL job filters, including: %s", strings.Join(filters, " "))
	}
}
