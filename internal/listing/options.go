// Package listing holds what squeue and sinfo have in common: the options that shape a listing,
// the choice of format, and the loop that prints it.
package listing

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sluice-hpc/sluice/internal/asof"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/structured"
)

// Format is the argument of -o or, if ByName, of -O.
type Format struct {
	Text   string
	ByName bool
}

func (f Format) option() string {
	if f.ByName {
		return "-O (--Format)"
	}
	return "-o (--format)"
}

// Options are the shared options.
type Options struct {
	All       bool
	Long      bool
	NoHeader  bool
	NoConvert bool
	Verbose   bool
	Clusters  string
	Sort      string
	Interval  time.Duration
	AsOf      asof.Options
	Data      structured.Options
	// Formats are those on the command line, and Inherited those in the environment.
	Formats   []Format
	Inherited []Format
}

// Table returns the rows for the shared options. prefix starts their environment variables.
func (o *Options) Table(in *cli.Env, prefix string) getopt.Table {
	env := func(name string) []string { return []string{prefix + "_" + name} }
	format := func(byName bool) func(string) error {
		return func(text string) error { o.Formats = append(o.Formats, Format{text, byName}); return nil }
	}
	const unfederated = "accepted; a cluster outside a federation lists the same either way"
	return slices.Concat(getopt.Table{
		{Long: "all", Short: 'a', Env: env("ALL"), Help: "include hidden partitions and those closed to your groups", Set: getopt.Flag(&o.All)},
		{Long: "hide", Help: "leave those partitions out, which is the default", Set: getopt.Const(&o.All, false)},
		{Long: "format", Short: 'o', Arg: "format", Env: env("FORMAT"), Help: "print fields chosen by letter", Set: format(false)},
		{Long: "Format", Short: 'O', Arg: "fields", Env: env("FORMAT2"), Help: "print fields chosen by name", Set: format(true)},
		{Long: "long", Short: 'l', Help: "print more fields", Set: getopt.Flag(&o.Long)},
		{Long: "noheader", Short: 'h', Help: "print no header", Set: getopt.Flag(&o.NoHeader)},
		{Long: "noconvert", Help: "keep sizes in their first unit: 2048M, not 2G", Set: getopt.Flag(&o.NoConvert)},
		{Long: "sort", Short: 'S', Arg: "keys", Env: env("SORT"), Help: "sort by these field letters; a '-' before one reverses it", Set: getopt.String(&o.Sort)},
		{Long: "iterate", Short: 'i', Arg: "seconds", Help: "print again at this interval", Set: getopt.Parsed(&o.Interval, parseInterval)},
		cli.ClustersOption(&o.Clusters),
		{Long: "federation", Env: env("FEDERATION"), Help: unfederated},
		{Long: "local", Env: env("LOCAL"), Help: unfederated},
		{Long: "verbose", Short: 'v', Help: "also report the format, the order and the number of records", Set: getopt.Flag(&o.Verbose)},
	}, o.Data.Table(in), o.AsOf.Table(), cli.HelpOptions(0))
}

func parseInterval(text string) (time.Duration, error) {
	seconds, err := strconv.ParseInt(text, 10, 32)
	if err != nil || seconds <= 0 {
		return 0, fmt.Errorf("invalid entry for --iterate=%s: expected a positive number of seconds", text)
	}
	return time.Duration(seconds) * time.Second, nil
}

// Parse applies the environment and then the command line, and returns the operands. table
// includes the rows of o.Table.
func (o *Options) Parse(env *cli.Env, table getopt.Table) ([]string, error) {
	if err := getopt.Apply(table.FromEnv(env.Getenv), env.Warnf); err != nil {
		return nil, err
	}
	o.Inherited, o.Formats = o.Formats, nil
	operands, err := env.ParseArgs(table)
	if err == nil && o.Long && len(o.Formats) > 0 {
		option := "-o(--format)"
		if o.Formats[0].ByName {
			option = "-O(--Format)"
		}
		err = env.Fatalf("Options %s and -l(--long) are mutually exclusive. Please remove one and retry.", option)
	}
	if err == nil && o.Interval > 0 && o.AsOf.Past() {
		err = errors.New("--iterate does not go with --at or --log: the past does not change")
	}
	return operands, err
}

// CheckOneKind refuses -o together with -O.
func (o *Options) CheckOneKind() error {
	for _, format := range o.Formats {
		if first := o.Formats[0]; format.ByName != first.ByName {
			return fmt.Errorf("%s is incompatible with %s", format.option(), first.option())
		}
	}
	return nil
}

// Custom returns the user's own format, if there is one. An option that picks a built-in layout
// (preset) beats the environment, but not -o or -O.
func (o *Options) Custom(preset bool) (Format, bool) {
	switch {
	case len(o.Formats) > 0:
		return o.Formats[len(o.Formats)-1], true
	case len(o.Inherited) > 0 && !preset && !o.Long:
		return o.Inherited[0], true
	}
	return Format{}, false
}
