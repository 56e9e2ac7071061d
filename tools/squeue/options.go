package squeue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/listing"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type options struct {
	listing.Options

	// filter holds the lists that go to the server as they are.
	filter api.JobFilter
	// states and nodes are nil until their options are given.
	states, nodes *string
	users         []string
	me, notMe     bool

	// jobsGiven and steps are set by -j and -s, whose lists may also come as an operand.
	jobsGiven, steps  bool
	jobList, stepList string
	refs              []jobref.Ref
	// matchesNothing is set by a list without items, so that an unset shell variable cannot widen a filter.
	matchesNothing bool

	array, byPartition, start, onlyState, expandPatterns bool
}

func list(into *[]string) func(string) error {
	return func(text string) error { *into = cli.SplitList(text); return nil }
}

func (o *options) table(env *cli.Env) getopt.Table {
	variable := func(name string) []string { return []string{"SQUEUE_" + name} }
	own := getopt.Table{
		{Long: "account", Aliases: []string{"accounts"}, Short: 'A', Arg: "names", Env: variable("ACCOUNT"), Help: "only jobs of these accounts", Set: list(&o.filter.Accounts)},
		{Long: "jobs", Short: 'j', Arg: "ids", Optional: true, Help: "only these jobs, array tasks or parts such as 41+1, even in hidden partitions",
			Set: func(text string) error { o.jobsGiven, o.jobList = true, text; return nil }},
		{Long: "licenses", Short: 'L', Arg: "names", Env: variable("LICENSES"), Help: "only jobs that ask for one of these licences", Set: list(&o.filter.Licenses)},
		{Long: "me", Help: "only your own jobs", Set: getopt.Flag(&o.me)},
		{Long: "notme", Help: "only other users' jobs", Set: getopt.Flag(&o.notMe)},
		{Long: "name", Short: 'n', Arg: "names", Env: variable("NAMES"), Help: "only jobs with these names", Set: list(&o.filter.Names)},
		{Long: "nodelist", Aliases: []string{"nodes"}, Short: 'w', Arg: "hostlist", Help: "only jobs on these nodes",
			Set: func(text string) error { o.nodes = &text; return nil }},
		{Long: "partition", Aliases: []string{"partitions"}, Short: 'p', Arg: "names", Env: variable("PARTITION"), Help: "only jobs in these partitions", Set: list(&o.filter.Partitions)},
		{Long: "qos", Short: 'q', Arg: "names", Env: variable("QOS"), Help: "only jobs with these qualities of service", Set: list(&o.filter.QOS)},
		{Long: "reservation", Short: 'R', Arg: "name", Help: "only jobs in this reservation", Set: list(&o.filter.Reservations)},
		{Long: "states", Short: 't', Arg: "states", Env: variable("STATES"), Help: `only jobs in these states, or "all"; the default is PD,R,S,CG,CF,SO`,
			Set: func(text string) error { o.states = &text; return nil }},
		{Long: "user", Aliases: []string{"users"}, Short: 'u', Arg: "users", Env: variable("USERS"), Help: "only jobs of these users, by name or uid",
			Set: func(text string) error { o.me, o.users = false, cli.SplitList(text); return nil }},
		{Long: "steps", Short: 's', Arg: "ids", Optional: true, Help: "list running steps, all or these, in place of jobs",
			Set: func(text string) error { o.steps, o.stepList = true, text; return nil }},
		{Long: "array", Short: 'r', Env: variable("ARRAY"), Help: "give each pending array task its own line", Set: getopt.Flag(&o.array)},
		{Long: "array-unique", Env: variable("ARRAY_UNIQUE"), Help: "accepted; pending tasks that differ always get their own lines"},
		{Long: "priority", Short: 'P', Env: variable("PRIORITY"), Help: "list a pending job once for each of its partitions, and rank by their tiers", Set: getopt.Flag(&o.byPartition)},
		{Long: "start", Help: "list pending jobs by expected start", Set: getopt.Flag(&o.start)},
		{Long: "only-job-state", Help: "print only each job's id and state", Set: getopt.Flag(&o.onlyState)},
		{Long: "expand-patterns", Help: "fill in the symbols of StdIn, StdOut and StdErr", Set: getopt.Flag(&o.expandPatterns)},
		{Long: "sibling", Env: variable("SIBLING"), Help: "the same as --federation"},
	}
	return slices.Concat(own, o.Table(env, "SQUEUE"), listing.Topics(env, fieldSections, cli.JobStateNames))
}

func parseOptions(env *cli.Env) (*options, error) {
	o := &options{}
	table := o.table(env)
	operands, err := o.Parse(env, table)
	if err != nil {
		return nil, err
	}
	if err := o.CheckOneKind(); err != nil {
		return nil, err
	}
	if stray := o.takeList(operands); len(stray) > 0 {
		env.Errorf("Unrecognized option: %s", stray[0])
		Command().WriteUsage(env.Stderr)
		return nil, cli.Exit(1)
	}
	if err := o.parseIDs(); err != nil {
		return nil, err
	}
	for i, given := range o.users {
		name, known := cli.UserName(given)
		if !known {
			env.Errorf("Invalid user: %s", given)
			env.Stderrf("")
		}
		o.users[i] = name
	}
	o.filter.Users = o.users
	o.matchesNothing = o.hasEmptyList() || (o.jobsGiven || o.steps) && len(o.refs) == 0 && (len(operands) > 0 || attachesIDs(table, env.Args))
	o.filter.States, err = o.parseStates()
	return o, err
}

func (o *options) hasEmptyList() bool {
	f := &o.filter
	blank := func(text *string) bool { return text != nil && strings.Trim(*text, ", ") == "" }
	empty := func(items []string) bool { return items != nil && len(items) == 0 }
	return blank(o.states) || blank(o.nodes) || empty(f.Users) && !o.me ||
		slices.ContainsFunc([][]string{f.Accounts, f.Licenses, f.Names, f.Partitions, f.QOS, f.Reservations}, empty)
}

// attachesIDs tells "--jobs=", which names no job, from "--jobs", which stands for all. Their Set cannot.
func attachesIDs(table getopt.Table, args []string) bool {
	matches, _, _ := table.Parse(args, getopt.Permute) // They have been read once.
	return slices.ContainsFunc(matches, func(m getopt.Match) bool { return m.HasValue && (m.Long == "jobs" || m.Long == "steps") })
}

// takeList lets "-j 41" and "-s 41.0" work, although an optional value must be attached.
func (o *options) takeList(operands []string) []string {
	switch {
	case len(operands) == 0:
		return nil
	case o.jobsGiven && o.jobList == "":
		o.jobList = operands[0]
	case o.steps && o.stepList == "":
		o.stepList = operands[0]
	default:
		return operands
	}
	return operands[1:]
}

// parseIDs fills in refs and the filter's ids. A list of steps replaces a list of jobs.
func (o *options) parseIDs() error {
	ids := o.jobList
	if o.stepList != "" {
		ids = o.stepList
	}
	for _, id := range jobref.SplitList(ids) {
		ref, err := jobref.Parse(id)
		switch {
		case o.stepList != "" && (err != nil || ref.Step == ""):
			return fmt.Errorf("Invalid job_step id: %s", id)
		case err != nil:
			return fmt.Errorf("Invalid job id: %s", id)
		}
		job, _, _ := strings.Cut(id, ".")
		o.refs, o.filter.IDs = append(o.refs, ref), append(o.filter.IDs, api.Value(job))
	}
	return nil
}

func (o *options) parseStates() ([]api.JobState, error) {
	switch {
	case o.steps:
		return []api.JobState{api.Running, api.Suspended, api.Completing, api.Configuring}, nil
	case o.states == nil && o.start:
		return []api.JobState{api.Pending}, nil
	case o.states == nil:
		return []api.JobState{api.Pending, api.Running, api.Suspended, api.Completing, api.Configuring, api.StageOut}, nil
	}
	var states []api.JobState
	for _, name := range cli.SplitList(*o.states) {
		if strings.EqualFold(name, "all") {
			return nil, nil
		}
		state, ok := cli.ParseJobState(name)
		if !ok {
			return nil, fmt.Errorf("Invalid job state specified: %s\nValid job states include: %s", name, cli.JobStateNames())
		}
		states = append(states, state)
	}
	return states, nil
}

func (o *options) format() listing.Format {
	format, custom := o.Custom(o.steps || o.start || o.onlyState)
	switch {
	case custom && (format.ByName || format.Text != "%all"):
	case custom && o.steps:
		format.Text = listing.EveryLetter("bijluAMNPSU", "|") + "|"
	case custom:
		format.Text = listing.EveryLetter("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "|")
	case o.steps:
		format.Text = "%.15i %.8j %.9P %.8u %.9M %N"
	case o.onlyState:
		format.Text = "%.18i %.2t"
	case o.start:
		format.Text = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
	case o.Long:
		format.Text = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
	default:
		format.Text = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
	}
	return format
}

func (o *options) order() string {
	switch {
	case o.Sort != "":
		return o.Sort
	case o.steps:
		return "P,i"
	case o.start:
		return "S"
	}
	return "P,t,-p"
}
