package foreign

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/tools/scancel"
)

// Qdel describes qdel.
func Qdel() *cli.Command { return canceller("qdel", "Cancel jobs, as in PBS Pro and Grid Engine.", "") }

// Bkill describes bkill.
func Bkill() *cli.Command {
	return canceller("bkill", "Cancel or signal jobs, as in LSF. The job 0 is all of yours, or of the user of -u.", "Job <%s> is being terminated\n")
}

// cancellation is a call of qdel or bkill.
type cancellation struct {
	// options are scancel's.
	options            []string
	filtered, withUser bool
}

func (c *cancellation) table() getopt.Table {
	pass := func(option string, given *bool) func(string) error {
		return func(value string) error {
			c.options, *given = append(c.options, "--"+option+"="+value), true
			return nil
		}
	}
	return append(getopt.Table{
		{Short: 'J', Arg: "name", Help: "the jobs with this name", Set: pass("name", &c.filtered)},
		{Short: 'q', Arg: "queue", Help: "those in this partition", Set: pass("partition", &c.filtered)},
		{Short: 's', Arg: "signal", Help: "send this signal to all of their processes instead", Set: func(signal string) error {
			c.options = append(c.options, "--full", "--signal="+signal)
			return nil
		}},
		{Short: 'u', Arg: "user", Help: "those of this user; without this or an id, only your own", Set: pass("user", &c.withUser)},
	}, cli.HelpOptions('h')...)
}

// arguments are scancel's. It would take a filter alone to mean everybody's jobs.
func (c *cancellation) arguments(operands []string, all bool) ([]string, error) {
	args := slices.Clone(c.options)
	if !c.withUser && len(operands) == 0 && (all || c.filtered) {
		args = append(args, "--me")
	}
	ids, err := jobIDs(operands)
	for _, id := range ids {
		args = append(args, string(id))
	}
	return args, err
}

// canceller makes qdel or bkill. told is what it prints for each job.
func canceller(name, summary, told string) *cli.Command {
	return &cli.Command{
		Name: name, Summary: summary, Usage: []string{"[options] [job...]"}, Options: func() getopt.Table { return new(cancellation).table() },
		Run: func(ctx context.Context, env *cli.Env) error {
			var c cancellation
			operands, err := env.Parse(c.table())
			if err != nil {
				return err
			}
			all := name == "bkill" && slices.Equal(operands, []string{"0"})
			if all {
				operands = nil
			}
			if env.Args, err = c.arguments(operands, all); err != nil {
				return err
			}
			if err = scancel.Command().Run(ctx, env); errors.Is(err, cli.Exit(0)) {
				err = nil
			}
			for i := 0; err == nil && told != "" && i < len(operands); i++ {
				fmt.Fprintf(env.Stdout, told, operands[i])
			}
			return err
		},
	}
}
