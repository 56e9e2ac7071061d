package listing

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/columns"
	"github.com/sluice-hpc/sluice/internal/getopt"
)

// Compile parses a format over fields, and reports what it names that is not among them. kind is
// Slurm's word for the records.
func Compile[R any](env *cli.Env, fields columns.Fields[R], format Format, kind string) (*columns.Layout[R], error) {
	parse := fields.ParseLetters
	if format.ByName {
		parse = fields.ParseNames
	}
	layout, err := parse(format.Text)
	if err != nil {
		return nil, err
	}
	for _, name := range layout.Unknown {
		env.Errorf("Invalid %s format specification: %s", kind, name)
	}
	layout.Mask = env.Terminal
	return layout, nil
}

// EveryLetter is the format that prints each of the letters' fields, with separator between them.
func EveryLetter(letters, separator string) string {
	return "%" + strings.Join(strings.Split(letters, ""), separator+"%")
}

// Repeat calls report once or, with --iterate, until the command is stopped.
func (o *Options) Repeat(ctx context.Context, env *cli.Env, report func() error) error {
	for {
		if err := report(); err != nil || o.Interval == 0 {
			return err
		}
		fmt.Fprintln(env.Stdout)
		if err := env.Stdout.Flush(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(o.Interval):
		}
	}
}

// Page is one report.
type Page[R any] struct {
	// Cluster is named above the header, if -M was given.
	Cluster string
	// Time is the moment that the page describes, in Unix seconds.
	Time   int64
	Layout *columns.Layout[R]
	Lines  iter.Seq[[]byte]
}

// Print writes the page under the lines that the options ask for.
func (p Page[R]) Print(env *cli.Env, o *Options) error {
	out := env.Stdout
	if !o.NoHeader {
		if o.Long || o.Verbose || o.Interval > 0 {
			fmt.Fprintln(out, time.Unix(p.Time, 0).Format("Mon Jan 02 15:04:05 2006"))
		}
		if o.Clusters != "" {
			fmt.Fprintln(out, "CLUSTER:", p.Cluster)
		}
		fmt.Fprintf(out, "%s", p.Layout.AppendHeader(nil))
	}
	count := 0
	for line := range p.Lines {
		if _, err := out.Write(line); err != nil {
			return err
		}
		count++
	}
	if o.Verbose {
		env.Infof("records=%d", count)
	}
	return nil
}

// Explain reports the choices that were made, under --verbose.
func (o *Options) Explain(env *cli.Env, format Format, order string) {
	if o.Verbose {
		env.Infof("format=%q sort=%q", format.Text, order)
	}
}

// FieldSection describes fields for the manual and for --helpformat.
func FieldSection[R any](title string, fields columns.Fields[R]) cli.Section {
	return cli.Section{Title: title, Header: []string{"-o", "-O", "Shows"}, Rows: fields.Describe(), ManualOnly: true}
}

// SyntaxSection describes formats for help and the manual.
func SyntaxSection() cli.Section {
	return cli.Section{Title: "Formats", Text: "`-o` takes text with `%[.][width]letter` in it, and `%all` is every letter.\n" +
		"`-O` takes a list of `name[:[.][width][suffix]]`; a name with no colon is 20 wide.\n" +
		"A dot justifies to the right. A width, at most " + fmt.Sprint(columns.MaxWidth) + " bytes, pads or cuts the value.\n" +
		"On a terminal, a control character in a value prints as `?`.\n" +
		"`SLURM_TIME_FORMAT` is `standard`, `relative` or a strftime format.\n"}
}

// Topics returns the options that print the fields and the states, and exit.
func Topics(env *cli.Env, fields func() []cli.Section, states func() string) getopt.Table {
	printFields := func(string) error {
		for _, section := range fields() {
			section.WriteText(env.Stdout)
		}
		return cli.Exit(0)
	}
	return getopt.Table{
		{Long: "helpformat", Aliases: []string{"helpFormat"}, Help: "list the fields of -o and -O", Set: printFields},
		{Long: "helpstate", Help: "list the states that -t takes", Set: func(string) error {
			fmt.Fprintln(env.Stdout, strings.ReplaceAll(states(), ",", "\n"))
			return cli.Exit(0)
		}},
	}
}
