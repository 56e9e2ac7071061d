package sacct

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/keyword"
	"github.com/sluice-hpc/sluice/internal/sysuser"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (o *options) filterOptions() getopt.Table {
	request, filter := &o.request, &o.request.Filter
	return getopt.Table{
		{Long: "jobs", Short: 'j', Arg: "ids", Help: "only these jobs, array tasks or steps: 41, 41_7, 41.batch", Set: o.addJobs},
		{Long: "starttime", Short: 'S', Arg: "time", Help: "the start of the period", Set: getopt.Parsed(&o.since, o.parseMoment)},
		{Long: "endtime", Short: 'E', Arg: "time", Help: "the end of the period", Set: getopt.Parsed(&o.until, o.parseMoment)},
		{Long: "state", Short: 's', Arg: "states", Help: "only jobs in one of these states during the period", Set: each(&filter.States, o.parseState)},
		{Long: "allusers", Short: 'a', Help: "everyone's jobs", Set: func(string) error {
			o.allUsers, filter.Users = true, nil
			return nil
		}},
		{Long: "user", Aliases: []string{"uid"}, Short: 'u', Arg: "users", Help: "only the jobs of these users or uids", Set: o.addUsers},
		{Long: "group", Aliases: []string{"gid"}, Short: 'g', Arg: "groups", Help: "only the jobs of these groups or gids", Set: each(&request.Groups, parseGroup)},
		{Long: "name", Arg: "names", Help: "only jobs with one of these names", Set: words(&filter.Names)},
		{Long: "accounts", Short: 'A', Arg: "names", Help: "only jobs of these accounts", Set: words(&filter.Accounts)},
		{Long: "partition", Short: 'r', Arg: "names", Help: "only jobs in these partitions", Set: words(&filter.Partitions)},
		{Long: "qos", Short: 'q', Arg: "names", Help: "only jobs with one of these QOS", Set: words(&filter.QOS)},
		{Long: "wckeys", Short: 'W', Arg: "names", Help: "only jobs with one of these wckeys", Set: words(&filter.WCKeys)},
		{Long: "reason", Short: 'R', Arg: "reasons", Help: "only jobs with one of these reasons", Set: words(&request.Reasons)},
		{Long: "constraints", Short: 'C', Arg: "features", Help: "only jobs that asked for all of these features", Set: words(&request.Constraints)},
		{Long: "nodelist", Short: 'N', Arg: "hosts", Help: "only jobs that ran on any of these nodes", Set: getopt.Parsed(&filter.Nodes, checkNodes)},
		{Long: "nnodes", Short: 'i', Arg: "min[-max]", Help: "only jobs with so many nodes", Set: getopt.Parsed(&request.NodeCount, rangeOf("node"))},
		{Long: "ncpus", Short: 'I', Arg: "min[-max]", Help: "only jobs with so many CPUs", Set: getopt.Parsed(&request.CPUCount, rangeOf("cpu"))},
		{Long: "timelimit-min", Short: 'k', Arg: "limit", Help: "only jobs with this time limit, or from it up to -K", Set: getopt.Parsed(&o.minLimit, o.parseLimit)},
		{Long: "timelimit-max", Short: 'K', Arg: "limit", Help: "the highest time limit, with -k", Set: getopt.Parsed(&o.maxLimit, o.parseLimit)},
		{Long: "flags", Short: 'F', Arg: "flags", Help: "only jobs started by SchedMain or SchedBackfill", Set: o.setFlags},
		{Long: "clusters", Aliases: []string{"cluster"}, Short: 'M', Arg: "names", Help: `only jobs of these clusters, or "all"`, Set: words(&o.clusters)},
		{Long: "allclusters", Short: 'L', Help: "the same as -M all", Set: getopt.Const(&o.clusters, []string{"all"})},
	}
}

// each adds the items of a list to those of the option's earlier uses. As in Slurm, quotes round the
// list are dropped: some tools pass them without a shell.
func each[T any](into *[]T, parse func(string) (T, error)) func(string) error {
	return func(list string) error {
		for _, item := range cli.SplitList(keyword.Unquoted(list)) {
			value, err := parse(item)
			if err != nil {
				return err
			}
			*into = append(*into, value)
		}
		return nil
	}
}

func words(into *[]string) func(string) error {
	return each(into, func(word string) (string, error) { return word, nil })
}

func (o *options) addJobs(list string) error {
	for _, item := range jobref.SplitList(keyword.Unquoted(list)) {
		ref, err := jobref.Parse(item)
		if err != nil {
			return o.env.Fatalf("Bad job/step specified: %s", item)
		}
		id, _, _ := strings.Cut(item, ".")
		o.jobs = append(o.jobs, ref)
		o.request.Filter.IDs = append(o.request.Filter.IDs, api.Value(id))
	}
	return nil
}

func (o *options) setWholeHet(text string) error {
	switch strings.ToLower(text) {
	case "", "y", "yes":
		o.request.WholeHet = new(true)
	case "n", "no":
		o.request.WholeHet = new(false)
	default:
		return fmt.Errorf("Invalid --whole-hetjob value \"%s\". Valid values: [yes|no].", text)
	}
	return nil
}

func (o *options) addUsers(list string) error {
	if list == "-1" {
		o.allUsers, o.request.Filter.Users = true, nil
		return nil
	}
	return each(&o.request.Filter.Users, func(text string) (string, error) {
		name, known := cli.UserName(text)
		if !known {
			return "", fmt.Errorf("Invalid user id: %s", text)
		}
		return name, nil
	})(list)
}

func parseGroup(text string) (string, error) {
	if _, err := strconv.ParseUint(text, 10, 32); err == nil {
		return text, nil
	}
	if !sysuser.GroupExists(text) {
		return "", fmt.Errorf("Invalid group id: %s", text)
	}
	return text, nil
}

func (o *options) parseState(text string) (api.JobState, error) {
	state, ok := cli.ParseJobState(text)
	if !ok {
		return "", o.env.Fatalf("unrecognized job state value '%s'", text)
	}
	return state, nil
}

func (o *options) parseMoment(text string) (time.Time, error) {
	moment, err := timespec.ParsePastMoment(text, o.now)
	if err != nil {
		return moment, cli.Failf("%v", err)
	}
	return moment, nil
}

func (o *options) parseLimit(text string) (int, error) {
	minutes, err := timespec.ParseLimit(text)
	if err != nil {
		return 0, o.env.Fatalf("Invalid time limit specification")
	}
	return minutes, nil
}

func checkNodes(list string) (string, error) {
	_, err := hostlist.Expand(list)
	return list, err
}

// rangeOf parses "4", "2-8" or "1k-2k".
func rangeOf(what string) func(string) (*api.Range, error) {
	count := func(text string) (int, bool) {
		digits, scale := strings.ToLower(text), 1
		if rest, found := strings.CutSuffix(digits, "k"); found {
			digits, scale = rest, 1<<10
		} else if rest, found := strings.CutSuffix(digits, "m"); found {
			digits, scale = rest, 1<<20
		}
		n, err := strconv.ParseUint(digits, 10, 31)
		return int(n) * scale, err == nil
	}
	return func(text string) (*api.Range, error) {
		low, high, _ := strings.Cut(text, "-")
		least, lowOK := count(low)
		most, highOK := count(cmp.Or(high, low))
		if !lowOK || !highOK {
			return nil, fmt.Errorf("Invalid numeric value \"%s\" for requested %s range.", text, what)
		}
		return &api.Range{Min: least, Max: most}, nil
	}
}

// setFlags takes flags of which a job must have one. SchedSubmit is for jobs that start within their
// submission, which none does.
func (o *options) setFlags(list string) error {
	var main, backfill bool
	for _, flag := range cli.SplitList(list) {
		switch strings.ToLower(flag) {
		case "schedmain":
			main = true
		case "schedbackfill":
			backfill = true
		case "schedsubmit":
		default:
			return fmt.Errorf("Invalid job flag %s", flag)
		}
	}
	o.nothing, o.request.Backfilled = !main && !backfill, nil
	if main != backfill {
		o.request.Backfilled = &backfill
	}
	return nil
}

// requestFor completes the request for whoever asks.
func (o *options) requestFor(caller string) api.HistoryRequest {
	request := o.request
	request.Steps = !o.allocations && o.stored == ""
	if caller != "root" && !o.allUsers && len(o.jobs) == 0 && len(request.Filter.Users) == 0 {
		request.Filter.Users = []string{caller}
	}
	if o.minLimit != 0 {
		request.TimeLimit = &api.Range{Min: o.minLimit, Max: cmp.Or(o.maxLimit, o.minLimit)}
	}
	return request
}
