package scancel

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/signals"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type options struct {
	filter   api.JobFilter
	clusters string

	signal             int
	batch, full, hurry bool
	interactive        bool
	// verbosity is below zero with --quiet.
	verbosity int
}

func (o *options) table() getopt.Table {
	env := func(name string) []string { return []string{"SCANCEL_" + name} }
	return append(getopt.Table{
		{Long: "account", Short: 'A', Arg: "account", Env: env("ACCOUNT"), Help: "only jobs of this account", Set: only(&o.filter.Accounts)},
		{Long: "batch", Short: 'b', Env: env("BATCH"), Help: "signal the batch shell alone", Set: toggle(&o.batch, "SCANCEL_BATCH")},
		cli.ClustersOption(&o.clusters),
		{Long: "cron", Short: 'c', Refused: "there are no scrontab jobs"},
		{Long: "ctld", Env: env("CTLD"), Help: "go through the controller, as every request does"},
		{Long: "full", Short: 'f', Env: env("FULL"), Help: "signal the batch shell, its children and every step", Set: toggle(&o.full, "SCANCEL_FULL")},
		{Long: "hurry", Short: 'H', Env: env("HURRY"), Help: "tear a burst buffer down without staging its data out", Set: toggle(&o.hurry, "SCANCEL_HURRY")},
		{Long: "interactive", Short: 'i', Env: env("INTERACTIVE"), Help: "ask before each job", Set: toggle(&o.interactive, "SCANCEL_INTERACTIVE")},
		{Long: "me", Help: "only your own jobs", Set: func(string) error { return o.setUser(strconv.Itoa(os.Getuid())) }},
		{Long: "name", Aliases: []string{"jobname"}, Short: 'n', Arg: "name", Env: env("NAME"), Help: "only jobs with this name", Set: only(&o.filter.Names)},
		{Long: "nodelist", Short: 'w', Arg: "nodes", Help: "only jobs on any of these nodes; with a '/', a file that lists them", Set: o.setNodes},
		{Long: "partition", Short: 'p', Arg: "partition", Env: env("PARTITION"), Help: "only jobs in this partition", Set: only(&o.filter.Partitions)},
		{Long: "qos", Short: 'q', Arg: "qos", Env: env("QOS"), Help: "only jobs with this quality of service", Set: only(&o.filter.QOS)},
		{Long: "quiet", Short: 'Q', Help: "say nothing about jobs that have finished or do not exist", Set: getopt.Const(&o.verbosity, -1)},
		{Long: "reservation", Short: 'R', Arg: "name", Help: "only jobs in this reservation", Set: only(&o.filter.Reservations)},
		{Long: "sibling", Arg: "cluster", Refused: "there are no federations"},
		{Long: "signal", Short: 's', Arg: "signal", Help: "send this signal, by name or number, instead of cancelling", Set: o.setSignal},
		{Long: "state", Short: 't', Arg: "state", Env: env("STATE"), Help: "only jobs in this state: PENDING or RUNNING", Set: o.setState},
		{Long: "user", Short: 'u', Arg: "user", Env: env("USER"), Help: "only jobs of this user, by name or uid", Set: o.setUser},
		{Long: "verbose", Short: 'v', Env: env("VERBOSE"), Help: "name each job, and report those that have finished or do not exist", Set: o.setVerbose},
		{Long: "wckey", Arg: "wckey", Env: env("WCKEY"), Help: "only jobs with this workload characterization key", Set: only(&o.filter.WCKeys)},
	}, cli.HelpOptions(0)...)
}

// only keeps an empty value too, so that an unset shell variable cannot widen the filter.
func only(values *[]string) func(string) error {
	return func(value string) error {
		*values = []string{value}
		return nil
	}
}

// toggle serves a flag whose variable says true or false.
func toggle(on *bool, variable string) func(string) error {
	return func(value string) (err error) {
		if value == "" {
			*on = true
		} else if *on, err = strconv.ParseBool(strings.ToLower(value)); err != nil {
			return fmt.Errorf("Unrecognized %s value: %s", variable, value)
		}
		return nil
	}
}

func (o *options) setVerbose(value string) error {
	var verbose bool
	err := toggle(&verbose, "SCANCEL_VERBOSE")(value)
	if verbose {
		o.verbosity++
	}
	return err
}

func (o *options) setUser(value string) error {
	name, known := cli.UserName(value)
	if !known {
		return fmt.Errorf("Invalid user name: %s", value)
	}
	o.filter.Users = []string{name}
	return nil
}

func (o *options) setSignal(value string) (err error) {
	if o.signal, err = signals.Parse(value); err != nil || o.signal == 0 {
		return cli.Failf("Unknown job signal: %s", value)
	}
	return nil
}

func (o *options) setState(value string) error {
	state, ok := cli.ParseJobState(value)
	if !ok {
		return cli.Failf("Invalid job state specified: %s\nValid job states are PENDING, RUNNING, and SUSPENDED", value)
	}
	o.filter.States = []api.JobState{state}
	return nil
}

func (o *options) setNodes(value string) error {
	expand := hostlist.Expand
	if strings.Contains(value, "/") {
		expand = hostlist.ReadFile
	}
	nodes, err := expand(value)
	if err != nil {
		return err
	}
	if len(nodes) == 0 {
		return errors.New("--nodelist names no node")
	}
	o.filter.Nodes = hostlist.Fold(nodes)
	return nil
}

// filters spells the filters that are set, as Slurm's messages do.
func (o *options) filters() []string {
	var words []string
	add := func(label string, values []string) {
		for _, value := range values {
			words = append(words, label+"="+value)
		}
	}
	add("account", o.filter.Accounts)
	add("job_name", o.filter.Names)
	add("nodelist", strings.Fields(o.filter.Nodes))
	add("partition", o.filter.Partitions)
	add("qos", o.filter.QOS)
	add("reservation", o.filter.Reservations)
	for _, state := range o.filter.States {
		words = append(words, "state="+string(state))
	}
	add("user_name", o.filter.Users)
	add("wckey", o.filter.WCKeys)
	return words
}

// plain reports whether the request is to cancel jobs by id and nothing else. Only then does
// Slurm count a job that is already gone as a success.
func (o *options) plain() bool {
	return o.signal == 0 && !o.batch && !o.interactive && len(o.filters()) == 0
}
