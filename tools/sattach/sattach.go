// Package sattach joins the input and output of a running step.
package sattach

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/console"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/linelabel"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command describes sattach.
func Command() *cli.Command {
	return &cli.Command{
		Name:    "sattach",
		Summary: "Join the input and output of one of your running steps.",
		Usage:   []string{"[options] job.step"},
		Options: func() getopt.Table { return new(options).table() },
		Run:     run,
	}
}

type options struct {
	// Each filter is a rank, or stepclient.AllTasks.
	input, output, errors int
	label, layout, pty    bool
	quiet, verbose        bool
}

func (o *options) table() getopt.Table {
	return append(getopt.Table{
		{Long: "input-filter", Arg: "rank", Help: "send standard input to this task alone", Set: jobopts.Natural(&o.input, "input-filter")},
		{Long: "output-filter", Arg: "rank", Help: "show only this task's standard output", Set: jobopts.Natural(&o.output, "output-filter")},
		{Long: "error-filter", Arg: "rank", Help: "show only this task's standard error", Set: jobopts.Natural(&o.errors, "error-filter")},
		{Long: "label", Short: 'l', Help: "start each line with its task's rank", Set: getopt.Flag(&o.label)},
		{Long: "layout", Help: "show which ranks run where, and do not attach", Set: getopt.Flag(&o.layout)},
		{Long: "pty", Help: "join the terminal of a step that srun --pty started", Set: getopt.Flag(&o.pty)},
		{Long: "quiet", Short: 'Q', Help: "print no messages but errors", Set: getopt.Flag(&o.quiet)},
		{Long: "verbose", Short: 'v', Help: "say when each task ends", Set: getopt.Flag(&o.verbose)},
	}, cli.HelpOptions('h')...)
}

func run(ctx context.Context, env *cli.Env) error {
	const all = stepclient.AllTasks
	o := &options{input: all, output: all, errors: all}
	operands, err := env.Parse(o.table())
	switch {
	case err != nil:
		return err
	case len(operands) != 1:
		return errors.New("name one step, as JOB.STEP")
	case o.pty && max(o.input, o.output, o.errors) != all:
		return errors.New("don't specify both --pty and I/O filtering")
	}
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	step, nodes, err := find(ctx, conn, operands[0])
	var stats []stepio.StatReply
	if err == nil {
		stats, err = stepclient.Stat(ctx, conn, nodes)
	}
	if err != nil {
		env.Errorf("Could not get job step info: %v", err)
		return jobopts.Status(env, "SLURM_EXIT_ERROR")
	}
	if o.layout {
		printLayout(env, step, stats)
		return nil
	}
	if err := o.check(stats); err != nil {
		return err
	}
	return o.attach(ctx, env, conn, nodes, step.Tasks)
}

func find(ctx context.Context, conn *client.Client, id string) (*api.Step, []stepclient.Node, error) {
	ref, err := jobref.Parse(id)
	_, notNumbered := strconv.Atoi(ref.Step)
	if err != nil || notNumbered != nil {
		return nil, nil, fmt.Errorf("%.40q does not name a step of srun, as 41.0 would", id)
	}
	jobs, err := stepclient.FindJobs(ctx, conn, id)
	if err != nil {
		return nil, nil, err
	}
	i := slices.IndexFunc(jobs, func(job api.Job) bool { return len(job.Steps) > 0 })
	if i < 0 {
		return nil, nil, api.ErrInvalidJobID
	}
	job := &jobs[i]
	if job.Owner.User != conn.User() {
		return nil, nil, api.ErrAccessDenied
	}
	return &job.Steps[0], stepclient.NodesOf(job, &job.Steps[0]), nil
}

func printLayout(env *cli.Env, step *api.Step, stats []stepio.StatReply) {
	fmt.Fprintf(env.Stdout, "Job step layout:\n\t%d tasks, %d nodes (%s)\n\n", step.Tasks, step.Nodes, step.NodeList)
	for i, share := range step.Shares {
		var ranks strings.Builder
		for _, task := range stats[i].Tasks {
			fmt.Fprint(&ranks, " ", task.Rank)
		}
		fmt.Fprintf(env.Stdout, "\tNode %d (%s), %d task(s):%s\n", i, share.Node, share.Tasks, &ranks)
	}
}

// check refuses options that the step cannot meet.
func (o *options) check(stats []stepio.StatReply) error {
	terminal, ranks := false, map[int]bool{stepclient.AllTasks: true}
	for _, stat := range stats {
		terminal = terminal || stat.Terminal
		for _, task := range stat.Tasks {
			ranks[task.Rank] = true
		}
	}
	for _, rank := range []int{o.input, o.output, o.errors} {
		if !ranks[rank] {
			return fmt.Errorf("the step has no task %d", rank)
		}
	}
	if o.pty && !terminal {
		return errors.New("the step was not started with --pty")
	}
	return nil
}

func (o *options) shows(stream stepio.Kind, rank int) bool {
	only := o.output
	if stream == stepio.KindStderr {
		only = o.errors
	}
	return only == stepclient.AllTasks || only == rank
}

// attach follows the step until it ends. A signal ends only sattach.
func (o *options) attach(ctx context.Context, env *cli.Env, conn *client.Client, nodes []stepclient.Node, tasks int) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	width := 0
	if o.label {
		width = linelabel.Width(tasks)
	}
	if o.pty {
		restore, err := console.MakeRaw(env)
		if err != nil {
			return fmt.Errorf("--pty needs a terminal: %w", err)
		}
		defer restore()
	}
	printer := stepclient.NewPrinter(os.Stdout, os.Stderr, width)
	printer.Only = o.shows
	step := stepclient.Attach(ctx, conn, nodes, printer)
	defer step.Close()
	go step.Feed(console.Input(), o.input) //nolint:errcheck // Output is still worth following without input.
	status := 0
	for event := range step.Events() {
		node := nodes[event.Node]
		switch event.Kind {
		case stepclient.Exited:
			if status = max(status, stepclient.Status(event.Exit)); o.verbose {
				env.Infof("%s: task %d ended with status %d", node.Name, event.Rank, stepclient.Status(event.Exit))
			}
		case stepclient.Skipped:
			if !o.quiet {
				env.Warnf("some output of %s went by too fast to be shown", node.Name)
			}
		case stepclient.Silent:
			if fate, err := stepclient.AskFate(ctx, conn, node, event.Err); err == nil && fate != stepclient.Alive {
				env.Errorf("%s", fate.Describe(node))
				step.Abandon(event.Node)
				status = max(status, 1)
			}
		case stepclient.Failed, stepclient.OutputFailed:
			return fmt.Errorf("%s: %w", node.Name, event.Err)
		}
	}
	if ctx.Err() != nil {
		return cli.Exit(128 + syscall.SIGINT)
	}
	return cli.Exit(status)
}
