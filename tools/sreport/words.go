package sreport

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/keyword"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// report is one command, and then its data.
type report struct {
	options
	kind
	request  api.UsageRequest
	accounts []string
	format   string
	top      int
	// grouping has the least size of each column but the first. With none, each size has a column.
	grouping []int64

	tree, group, countJobs, flat, asParent bool

	book  *policy.Book
	usage *api.UsageReply
}

func findKind(args []string) (kind, error) {
	groups := []string{"cluster", "job", "user", "reservation"}
	g := keyword.Index(groups, args[0])
	if g < 0 {
		return kind{}, cli.Failf("invalid keyword: %s", args[0])
	}
	own := slices.DeleteFunc(kinds(), func(k kind) bool { return k.group != groups[g] })
	if len(own) == 0 {
		return kind{}, errors.New(`reports on reservations are not supported; the jobs table has a column "reservation"`)
	}
	typed := cmp.Or(args[1:min(len(args), 2)]...)
	if strings.EqualFold(typed, "ut") || strings.EqualFold(typed, "u") {
		typed = "Utilization"
	}
	if i := keyword.Find(own, func(k *kind) string { return k.name }, typed); i >= 0 {
		return own[i], nil
	}
	names := make([]string, len(own))
	for i := range own {
		names[i] = own[i].name
	}
	return kind{}, cli.Failf("Not valid report %s\nValid %s reports are: %s", typed, groups[g], strings.Join(names, ", "))
}

func parseReport(o *options, args []string, now time.Time) (r *report, err error) {
	r = &report{options: *o, top: 10, grouping: []int64{50, 250, 500, 1000}}
	if r.kind, err = findKind(args); err != nil {
		return nil, err
	}
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	r.request = api.UsageRequest{
		Since: today.AddDate(0, 0, -1).Unix(), Until: today.Unix(), ByWCKey: strings.Contains(r.name, "WCKey"), BySize: r.kind.group == "job",
	}
	words := r.words(now)
	for _, arg := range args[2:] {
		key, value, _ := strings.Cut(arg, "=")
		i := keyword.Find(words, func(w *word) string { return w.names }, key)
		if i < 0 {
			return nil, cli.Failf(" Unknown condition: %s", arg)
		}
		if err := words[i].set(value); err != nil {
			return nil, fmt.Errorf("%s: %w", arg, err)
		}
	}
	if r.request.Until <= r.request.Since {
		r.request.Until = r.request.Since + 3600 // As in Slurm, which reports at least an hour.
	}
	return r, nil
}

type word struct {
	names string
	set   func(string) error
}

func (r *report) words(now time.Time) []word {
	list := func(into *[]string, spell func(string) string) func(string) error {
		return func(text string) error {
			*into = append(*into, cli.SplitList(spell(text))...)
			return nil
		}
	}
	filter := &r.request.Filter
	return []word{
		{"Start", timespec.SetPast(&r.request.Since, now)}, {"End", timespec.SetPast(&r.request.Until, now)},
		{"Accounts", list(&r.accounts, strings.ToLower)}, {"Users", list(&filter.Users, strings.TrimSpace)},
		{"Partitions", list(&filter.Partitions, strings.TrimSpace)}, {"WCKeys", list(&filter.WCKeys, strings.ToLower)},
		{"Clusters", getopt.String(&r.clusters)}, {"Format", getopt.String(&r.format)},
		{"TopCount", getopt.Parsed(&r.top, strconv.Atoi)}, {"Tree", getopt.Flag(&r.tree)},
		{"Group", getopt.Flag(&r.group)}, {"Grouping", r.setGrouping},
		{"PrintJobCount", getopt.Flag(&r.countJobs)}, {"FlatView", getopt.Flag(&r.flat)}, {"AcctAsParent", getopt.Flag(&r.asParent)},
		{"where All_Clusters", func(string) error { return nil }},
	}
}

func (r *report) setGrouping(list string) error {
	if r.grouping = nil; strings.EqualFold(list, "individual") {
		return nil
	}
	for item := range strings.SplitSeq(list, ",") {
		size, err := strconv.ParseInt(item, 10, 64)
		if err != nil || size < 1 || len(r.grouping) > 0 && size <= r.grouping[len(r.grouping)-1] {
			return errors.New("expected rising sizes, such as 4,16,64, or Individual")
		}
		r.grouping = append(r.grouping, size)
	}
	return nil
}

// units say how resource-seconds are printed.
type units struct {
	name string
	// seconds is 0 where only the percentage is shown.
	seconds int64
	percent bool
}

func parseUnits(text string) (units, error) {
	names := []string{"Seconds", "Minutes", "Hours", "Percent", "SecPer", "MinPer", "HourPer"}
	switch i := keyword.Index(names, text); {
	case i < 0:
		return units{}, fmt.Errorf("unknown time format %.40s; expected one of %s", text, strings.Join(names, ", "))
	case names[i] == "Percent":
		return units{"Percentage of Total", 0, true}, nil
	case i < 3:
		return units{names[i], []int64{1, 60, 3600}[i], false}, nil
	default:
		return units{names[i-4] + "/Percentage of Total", []int64{1, 60, 3600}[i-4], true}, nil
	}
}

func (u units) format(amount, total int64) string {
	if !u.percent {
		return strconv.FormatInt((amount+u.seconds/2)/u.seconds, 10)
	}
	percentage := fmt.Sprintf("%.2f%%", 100*float64(amount)/float64(max(total, 1)))
	if u.seconds == 0 {
		return percentage
	}
	return fmt.Sprintf("%d(%s)", (amount+u.seconds/2)/u.seconds, percentage)
}
