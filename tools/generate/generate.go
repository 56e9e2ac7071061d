// Package generate is the command that submits test jobs.
package generate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/workload"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const outcomePoll = 500 * time.Millisecond

// Command describes "sluice generate".
func Command() *cli.Command {
	return &cli.Command{
		Name: "generate", Summary: "Submit test jobs, keep descriptions of them, and report how they fared.",
		Usage:   []string{"run [NAME] [options]", "save NAME [options]", "list", "delete NAME", "report RUN"},
		Options: func() getopt.Table { return new(options).table() }, Run: run,
		Sections: func() []cli.Section {
			return []cli.Section{{Title: "Descriptions", Text: "`run` and `save` start from the saved description NAME, if there is one, and the options change it.\n" +
				"A range is `MIN-MAX` or one number. Each job draws evenly from it. Output is discarded.\n"}}
		},
	}
}

type options struct {
	// edits wait for the description that they change.
	edits      []func(*api.Workload)
	wait, json bool
}

func edit[T any](o *options, parse func(string) (T, error), field func(*api.Workload) *T) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		o.edits = append(o.edits, func(w *api.Workload) { *field(w) = value })
		return err
	}
}

func number(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("expected a whole number, not %.40q", text)
	}
	return n, nil
}

func size(text string) (int, error) {
	mib, err := memsize.Parse(text)
	return int(mib), err
}

func rangeOf(parse func(string) (int, error)) func(string) (api.Range, error) {
	return func(text string) (api.Range, error) {
		low, high, _ := strings.Cut(text, "-")
		least, lowErr := parse(low)
		most, highErr := parse(cmp.Or(high, low))
		return api.Range{Min: least, Max: most}, cmp.Or(lowErr, highErr)
	}
}

func (o *options) table() getopt.Table {
	type w = api.Workload
	text := func(text string) (string, error) { return text, nil }
	names := func(list string) ([]string, error) { return cli.SplitList(list), nil }
	seed := func(text string) (uint64, error) { n, err := number(text); return uint64(n), err }
	return append(getopt.Table{
		{Long: "jobs", Arg: "n", Help: "how many jobs (default 10)", Set: edit(o, number, func(w *w) *int { return &w.Jobs })},
		{Long: "users", Arg: "names", Help: "who takes turns at owning them; others than you need root", Set: edit(o, names, func(w *w) *[]string { return &w.Users })},
		{Long: "span", Arg: "seconds", Help: "the time over which they arrive (default 0)", Set: edit(o, number, func(w *w) *int { return &w.Span })},
		{Long: "tasks", Arg: "range", Help: "a job's parallel tasks (default 1)", Set: edit(o, rangeOf(number), func(w *w) *api.Range { return &w.Tasks })},
		{Long: "seconds", Arg: "range", Help: "how long it runs (default 1-10)", Set: edit(o, rangeOf(number), func(w *w) *api.Range { return &w.Seconds })},
		{Long: "cpus", Arg: "range", Help: "CPUs for each task", Set: edit(o, rangeOf(number), func(w *w) *api.Range { return &w.CPUs })},
		{Long: "mem", Arg: "range", Help: "memory for each task, such as 500M-2G", Set: edit(o, rangeOf(size), func(w *w) *api.Range { return &w.Mem })},
		{Long: "gpus", Arg: "range", Help: "GPUs for the job", Set: edit(o, rangeOf(number), func(w *w) *api.Range { return &w.GPUs })},
		{Long: "busy", Help: "compute, and do not sleep", Set: edit(o, func(string) (bool, error) { return true, nil }, func(w *w) *bool { return &w.Busy })},
		{Long: "partition", Short: 'p', Arg: "name", Help: "as for sbatch", Set: edit(o, text, func(w *w) *string { return &w.Partition })},
		{Long: "account", Short: 'A', Arg: "name", Help: "as for sbatch", Set: edit(o, text, func(w *w) *string { return &w.Account })},
		{Long: "seed", Arg: "n", Help: "another seed draws other jobs", Set: edit(o, seed, func(w *w) *uint64 { return &w.Seed })},
		{Long: "wait", Short: 'W', Help: "report once all have ended, and exit with 1 unless all completed", Set: getopt.Flag(&o.wait)},
		{Long: "json", Help: "print JSON", Set: getopt.Flag(&o.json)},
	}, cli.HelpOnly()...)
}

type session struct {
	options
	env  *cli.Env
	conn *client.Client
}

func run(ctx context.Context, env *cli.Env) error {
	s := &session{env: env}
	words, err := env.Parse(s.table())
	if err != nil {
		return err
	}
	verb, name, err := cli.VerbAndName(words, []string{"run", "list"}, []string{"save", "delete", "report"})
	if err != nil {
		return err
	}
	if s.conn, err = env.Connect(ctx); err != nil {
		return err
	}
	defer s.conn.Close()
	if verb == "report" {
		return s.report(ctx, name)
	}
	saved, err := s.conn.Presets(ctx, false)
	if err != nil {
		return err
	}
	presets := slices.DeleteFunc(saved.Presets, func(p api.Preset) bool { return p.Workload == nil || name != "" && p.Name != name })
	description := &api.Workload{Jobs: 10, Tasks: api.Range{Min: 1, Max: 1}, Seconds: api.Range{Min: 1, Max: 10}}
	switch {
	case verb == "list":
		return s.list(presets)
	case name != "" && len(presets) > 0:
		description = presets[0].Workload
	case name != "" && verb != "save":
		return fmt.Errorf(`you have no description named %.64q; "sluice generate list" shows yours`, name)
	}
	if verb == "delete" {
		return s.conn.SavePreset(ctx, api.SavePresetRequest{Preset: api.Preset{Name: name}, Delete: true})
	}
	for _, change := range s.edits {
		change(description)
	}
	if verb == "save" {
		return s.conn.SavePreset(ctx, api.SavePresetRequest{Preset: api.Preset{Name: name, Workload: description}})
	}
	return s.start(ctx, name, description)
}

func (s *session) start(ctx context.Context, name string, description *api.Workload) error {
	var others []*client.Client
	receipt, err := workload.Submit(ctx, description, name, func(user string) (*client.Client, error) {
		if user == "" || user == s.conn.User() {
			return s.conn, nil
		}
		conn, err := client.Connect(ctx, client.WithEnv(s.env.Getenv), client.AsUser(user))
		if err != nil {
			return nil, fmt.Errorf("cannot act as %s: %w", user, err)
		}
		if others = append(others, conn); conn.User() != user {
			return nil, fmt.Errorf("cannot act as %s while a token in the environment says who you are", user)
		}
		return conn, nil
	})
	for _, conn := range others {
		conn.Close()
	}
	for _, cause := range slices.Sorted(maps.Keys(receipt.Refused)) {
		s.env.Errorf("%d jobs were refused: %s", receipt.Refused[cause], cause)
	}
	switch {
	case s.json && !s.wait:
		err = cmp.Or(err, json.NewEncoder(s.env.Stdout).Encode(receipt))
	case !s.json && receipt.Submitted > 0:
		fmt.Fprintf(s.env.Stdout, "Submitted %d jobs as %s\n", receipt.Submitted, receipt.Run)
	}
	if err == nil && s.wait && receipt.Submitted > 0 {
		err = cmp.Or(s.env.Stdout.Flush(), s.report(ctx, receipt.Run))
	}
	if err == nil && len(receipt.Refused) > 0 {
		return cli.Exit(1)
	}
	return err
}
