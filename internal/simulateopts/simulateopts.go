// Package simulateopts has the options of "sluice simulate", which the client describes and the server carries out.
package simulateopts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/timespec"
)

// The policies.
const (
	Default = "default"
	Easy    = "easy"
	FIFO    = "fifo"
	Predict = "predict"
)

// Options are those of one call.
type Options struct {
	Trace, Accounts, Faults, SVG string
	Since, Until                 int64
	CPUs                         int
	Confs, Policies              []string
	JSON                         bool
}

// Command describes the command, with the given way to run it.
func Command(run func(context.Context, *cli.Env) error) *cli.Command {
	return &cli.Command{
		Name: "simulate", Summary: "Run the scheduler on a trace, in virtual time, and compare two policies or configurations.",
		Usage:   []string{"--trace file (--cpus count | --conf file) [options]", "--since time [options]"},
		Options: func() getopt.Table { return new(Options).Table() }, Run: run,
	}
}

// Table returns the options that set o.
func (o *Options) Table() getopt.Table {
	twice := func(list *[]string, allowed ...string) func(string) error {
		return func(value string) error {
			if *list = append(*list, value); len(*list) > 2 {
				return errors.New("two can be compared, and no more")
			} else if len(allowed) > 0 && !slices.Contains(allowed, value) {
				return fmt.Errorf("--policy is one of %s, and not %.40q", strings.Join(allowed, ", "), value)
			}
			return nil
		}
	}
	return append(getopt.Table{
		{Long: "trace", Arg: "file", Help: "the jobs: an SWF trace or the output of sacct -P, plain or gzip", Set: getopt.String(&o.Trace)},
		{Long: "since", Short: 'S', Arg: "time", Help: "take this cluster's own jobs from then on, and by default its configuration and accounts", Set: timespec.SetPast(&o.Since, time.Now())},
		{Long: "until", Short: 'E', Arg: "time", Help: "and up to then", Set: timespec.SetPast(&o.Until, time.Now())},
		{Long: "cpus", Arg: "count", Help: "the cluster is one pool of so many CPUs", Set: func(text string) (err error) {
			if o.CPUs, err = strconv.Atoi(text); err != nil || o.CPUs < 1 || o.CPUs > 10_000_000 {
				return fmt.Errorf("--cpus takes a number from 1 to 10000000, and not %.40q", text)
			}
			return nil
		}},
		{Long: "conf", Arg: "file", Help: "the cluster is this slurm.conf; give two to compare them", Set: twice(&o.Confs)},
		{Long: "policy", Arg: "name", Help: "default, easy, predict or fifo, in place of the configuration's; give two to compare them", Set: twice(&o.Policies, Default, Easy, Predict, FIFO)},
		{Long: "accounts", Arg: "file", Help: "take shares, limits and QOS from this file of sacctmgr dump", Set: getopt.String(&o.Accounts)},
		{Long: "faults", Arg: "file", Help: "take nodes down as this JSON trace of faults says", Set: getopt.String(&o.Faults)},
		{Long: "svg", Arg: "file", Help: "also draw utilisation and the queue's length", Set: getopt.String(&o.SVG)},
		{Long: "json", Help: "print JSON", Set: getopt.Flag(&o.JSON)},
	}, cli.HelpOnly()...)
}
