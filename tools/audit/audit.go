// Package audit is "sluice audit", which reads, exports and verifies the event log.
package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/asof"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Command returns the command.
func Command() *cli.Command {
	return &cli.Command{
		Name:     "audit",
		Summary:  "Tell who did what and when, and export or verify the event log.",
		Usage:    []string{"job JOB [options]", "log [options]", "export FILE", "verify [FILE] [--head HASH]"},
		Options:  func() getopt.Table { return new(options).table() },
		Sections: sections,
		Run:      run,
	}
}

type verb struct {
	name, operands string
	least, most    int
	// options are those that it takes besides --log.
	options []string
	help    string
	run     func(*options, context.Context, *cli.Env, []string) error
}

func verbs() []verb {
	listing := []string{"since", "until", "user", "node", "kind", "follow", "json", "format"}
	return []verb{
		{"job", "JOB", 1, 1, listing, "tell the whole story of a job, an array, a task such as 41_7 or a step such as 41.0", (*options).story},
		{"log", "", 0, 0, append(listing, "job"), "list events, for administrators", (*options).list},
		{"export", "FILE", 1, 1, nil, "write the log to a file and print its head hash, for administrators", (*options).export},
		{"verify", "[FILE]", 0, 1, []string{"head"}, "check an export (- is standard input), or else the cluster's log; the status is 0 only if all is well", (*options).verify},
	}
}

func sections() []cli.Section {
	commands := cli.Section{Title: "Commands", Header: []string{"Command", "What it does"}}
	for _, v := range verbs() {
		commands.Rows = append(commands.Rows, []string{strings.TrimSpace(v.name + " " + v.operands), v.help})
	}
	return []cli.Section{commands, {
		Title: "Moments",
		Text:  "A moment is a time such as `16:00`, `2030-01-20T12:34:00` or `now-1hour`, or a frame of the log such as `seq:42`.\n",
	}}
}

type options struct {
	source asof.Options
	filter api.AuditFilter
	follow bool
	json   bool
	head   *audit.Anchor
}

func (o *options) table() getopt.Table {
	f := &o.filter
	return append(getopt.Table{
		{Long: "since", Short: 'S', Aliases: []string{"starttime"}, Arg: "moment", Help: "begin at this moment", Set: asof.Since(&f.Since)},
		{Long: "until", Short: 'E', Aliases: []string{"endtime"}, Arg: "moment", Help: "end with this moment", Set: asof.Until(&f.Until)},
		{Long: "user", Short: 'u', Arg: "names", Help: "keep what these users did, and what happened to their jobs", Set: adding(&f.Users)},
		{Long: "node", Short: 'w', Aliases: []string{"nodelist"}, Arg: "hostlist", Help: "keep what happened to these nodes, and to jobs on them", Set: func(list string) error {
			f.Nodes = strings.TrimPrefix(f.Nodes+","+list, ",")
			return nil
		}},
		{Long: "kind", Short: 'k', Arg: "kinds", Help: "keep these kinds of event, such as job_submitted or login_failed", Set: adding(&f.Kinds)},
		{Long: "job", Short: 'j', Arg: "job", Help: "keep what concerns this job", Set: o.setJob},
		{Long: "follow", Short: 'f', Help: "go on printing events as they are logged", Set: getopt.Flag(&o.follow)},
		{Long: "format", Arg: "name", Help: "print as text (the default) or json (one object a line)", Set: o.setFormat},
		{Long: "json", Help: "the same as --format=json", Set: getopt.Flag(&o.json)},
		{Long: "head", Arg: "hash", Help: "also require that the log once had this head: HASH or SEQUENCE:HASH", Set: getopt.Parsed(&o.head, audit.ParseAnchor)},
		o.source.LogOption(),
	}, cli.HelpOnly()...)
}

func adding(list *[]string) func(string) error {
	return func(text string) error {
		*list = append(*list, strings.Split(text, ",")...)
		return nil
	}
}

func (o *options) setJob(id string) error {
	if o.filter.Job = api.Value(id); id == "" {
		return api.ErrInvalidJobID
	}
	return nil
}

func (o *options) setFormat(name string) error {
	if o.json = name == "json" || name == "jsonl"; !o.json && name != "text" {
		return fmt.Errorf("unknown format %q: choose text or json", name)
	}
	return nil
}

func run(ctx context.Context, env *cli.Env) error {
	var o options
	matches, operands, syntaxErr := o.table().Parse(env.Args, getopt.Permute)
	if err := getopt.Apply(matches, env.Warnf); err != nil {
		return err
	}
	if syntaxErr != nil {
		return syntaxErr
	}
	for _, v := range verbs() {
		if len(operands) > 0 && operands[0] == v.name {
			if err := v.check(matches, operands[1:]); err != nil {
				return err
			}
			return v.run(&o, ctx, env, operands[1:])
		}
	}
	return getopt.SyntaxError("expected one of job, log, export and verify")
}

func (v *verb) check(matches []getopt.Match, operands []string) error {
	if len(operands) < v.least || len(operands) > v.most {
		return getopt.SyntaxError(strings.TrimSpace("the form is: sluice audit " + v.name + " " + v.operands))
	}
	for _, match := range matches {
		if match.Long != "log" && !slices.Contains(v.options, match.Long) {
			return getopt.SyntaxError(fmt.Sprintf("%s does not go with %q", match.Name(), v.name))
		}
	}
	return nil
}
