// Package why says in plain words what holds a job back.
package why

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/asof"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Command describes "sluice why".
func Command() *cli.Command {
	return &cli.Command{
		Name: "why", Summary: "Say what holds a job back, when it should start, and what would start it sooner.", Usage: []string{"[options] job"},
		Options: func() getopt.Table { return new(options).table() }, Run: run,
	}
}

type options struct {
	past asof.Options
	json bool
}

func (o *options) table() getopt.Table {
	return slices.Concat(getopt.Table{{Long: "json", Help: "print JSON", Set: getopt.Flag(&o.json)}}, o.past.Table(), cli.HelpOnly())
}

func run(ctx context.Context, env *cli.Env) error {
	var o options
	operands, err := env.Parse(o.table())
	if err != nil {
		return err
	}
	if len(operands) != 1 {
		return getopt.SyntaxError("name one job")
	}
	conn, err := o.past.Connect(ctx, env, "")
	if err != nil {
		return err
	}
	defer conn.Close()
	reply, err := conn.Why(ctx, api.Value(operands[0]))
	switch {
	case api.HasCode(err, api.CodeInvalidJobID):
		return fmt.Errorf("%w; for a job that has left the queue, name a moment of its wait with --at", err)
	case err != nil:
		return err
	case o.json:
		return json.NewEncoder(env.Stdout).Encode(reply)
	}
	write(env.Stdout, reply)
	return nil
}

func write(w io.Writer, r *api.WhyReply) {
	state := string(r.State)
	if r.Reason != "" {
		state += " (" + r.Reason + ")"
	}
	fmt.Fprintf(w, "Job %s is %s.\n%s\n", r.JobID, state, r.Cause)
	for _, place := range r.Partitions {
		writePlace(w, &place, r.Priority)
	}
	when := func(moment int64) string {
		if moment <= r.Time {
			return "now"
		}
		return fmt.Sprintf("%s (in %s)", timespec.Stamp(moment), timespec.Long(moment-r.Time))
	}
	if r.ExpectedStart != 0 {
		fmt.Fprintf(w, "\nExpected start: %s.\n", when(r.ExpectedStart))
	} else if r.State == api.Pending && r.Reason != "" {
		fmt.Fprintln(w, "\nNo start can be foreseen yet.")
	}
	for i, advice := range r.Advice {
		if i == 0 {
			fmt.Fprintln(w, "\nTo start sooner:")
		}
		if fmt.Fprint(w, "  ", advice.Text); advice.StartTime != 0 {
			fmt.Fprintf(w, " It would start %s.", when(advice.StartTime))
		}
		if fmt.Fprintln(w); advice.Command != "" {
			fmt.Fprintln(w, "     ", advice.Command)
		}
	}
}

func writePlace(w io.Writer, place *api.QueuePlace, priority int64) {
	fmt.Fprintf(w, "\nIn partition %s, with priority %d:\n  Jobs ahead of it: %d\n", place.Partition, priority, place.Ahead)
	for _, job := range place.First {
		fmt.Fprintf(w, "    %s of %s, priority %d\n", job.JobID, job.User, job.Priority)
	}
	fmt.Fprintln(w, "  Nodes:")
	for _, group := range place.Nodes {
		fmt.Fprintln(w, strings.TrimSuffix(fmt.Sprintf("    %d %s: %s", group.Count, cmp.Or(group.Cause, "with room for a part of it"), group.Nodes), ": "))
	}
}
