// Package sprio lists the parts of pending jobs' priorities.
package sprio

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/asof"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command describes sprio.
func Command() *cli.Command {
	return &cli.Command{
		Name: "sprio", Summary: "List the factors of pending jobs' priorities.", Usage: []string{"[options]"},
		Options: func() getopt.Table { return new(options).table() }, Run: run,
		Sections: func() []cli.Section {
			return []cli.Section{{Title: "Fields", Header: []string{"Letter", "Name", "Shows"}, Rows: fields(&api.PriorityConfig{}).Describe()}}
		},
	}
}

type options struct {
	filter                 api.JobFilter
	past                   asof.Options
	clusters, format, sort string

	noHeader, long, normalized, weights bool
}

func (o *options) table() getopt.Table {
	each := func(take func(string)) func(string) error {
		return func(list string) error {
			for _, item := range cli.SplitList(list) {
				take(item)
			}
			return nil
		}
	}
	f := &o.filter
	return slices.Concat(getopt.Table{
		{Long: "jobs", Short: 'j', Arg: "ids", Help: "only these jobs", Set: each(func(id string) { f.IDs = append(f.IDs, api.Value(id)) })},
		{Long: "partition", Short: 'p', Arg: "names", Help: "only in these partitions", Set: each(func(name string) { f.Partitions = append(f.Partitions, name) })},
		{Long: "user", Short: 'u', Aliases: []string{"users"}, Arg: "names", Help: "only these users' jobs", Set: each(func(user string) {
			name, _ := cli.UserName(user)
			f.Users = append(f.Users, name)
		})},
		{Long: "format", Short: 'o', Arg: "format", Env: []string{"SPRIO_FORMAT"}, Help: "columns, each as %[.][width]letter", Set: getopt.String(&o.format)},
		{Long: "long", Short: 'l', Help: "show every factor, also those without weight", Set: getopt.Flag(&o.long)},
		{Long: "noheader", Short: 'h', Help: "print no header", Set: getopt.Flag(&o.noHeader)},
		{Long: "norm", Short: 'n', Help: "show factors from 0 to 1, before their weights", Set: getopt.Flag(&o.normalized)},
		{Long: "sort", Short: 'S', Arg: "letters", Help: "sort by these fields; a minus reverses one", Set: getopt.String(&o.sort)},
		{Long: "weights", Short: 'w', Help: "show the weights in place of jobs", Set: getopt.Flag(&o.weights)},
		{Long: "local", Help: "as always, show this cluster alone", Set: func(string) error { return nil }},
		{Long: "verbose", Short: 'v', Ignored: "there is no more to say"},
		cli.ClustersOption(&o.clusters),
	}, o.past.Table(), cli.HelpOptions(0))
}

// layout has the factors that have a weight, unless all are wanted.
func (o *options) layout(weights *api.PriorityConfig) string {
	raw := o.normalized && !o.weights
	format := "%.15i %9r"
	if o.long || len(o.filter.Users) > 0 {
		format += " %.8u"
	}
	if raw {
		format += " %10y"
	} else {
		format += " %.10Y %.10S"
	}
	for _, f := range factors(weights) {
		switch {
		case f.weight == 0 && !o.long:
		case raw:
			format += fmt.Sprintf(" %%10%c", f.letter)
		default:
			format += " %.10" + strings.ToUpper(string(f.letter))
		}
	}
	if o.long && !raw {
		format += " %.11N"
	}
	switch {
	case len(weights.WeightTRES) == 0 && !o.long:
	case raw:
		format += " %20t"
	default:
		format += " %.20T"
	}
	return cmp.Or(o.format, format)
}

func run(ctx context.Context, env *cli.Env) error {
	var o options
	if err := env.ParseOptions(o.table()); err != nil {
		return err
	}
	conn, err := o.past.Connect(ctx, env, o.clusters)
	if err != nil {
		return err
	}
	defer conn.Close()
	cluster, err := conn.Cluster(ctx, api.ClusterRequest{})
	if err != nil {
		return err
	}
	weights := &cluster.Config.Priority
	if !weights.Multifactor {
		return cli.Failf("You are not running a supported priority plugin\n(priority/basic).\nOnly 'priority/multifactor' is supported.")
	}
	known := fields(weights)
	layout, layoutErr := known.ParseLetters(o.layout(weights))
	order, orderErr := known.ParseOrder(cmp.Or(o.sort, "i"))
	if err := cmp.Or(layoutErr, orderErr); err != nil {
		return err
	}
	for _, letter := range layout.Unknown {
		env.Errorf("Invalid job format specification: %s", letter)
	}
	rows := []*row{nil}
	if !o.weights {
		if rows, err = o.rows(ctx, conn); err != nil {
			return err
		}
		if rows = order.Sorted(rows); len(rows) == 0 && len(o.filter.IDs) > 0 {
			fmt.Fprintln(env.Stdout, "Unable to find jobs matching user/id(s) specified")
			return nil
		}
	}
	var text []byte
	if !o.noHeader {
		text = layout.AppendHeader(text)
	}
	for _, r := range rows {
		text = layout.AppendRow(text, r)
	}
	_, err = env.Stdout.Write(text)
	return err
}

// rows leaves out the jobs that are not yet eligible, as Slurm does.
func (o *options) rows(ctx context.Context, conn *client.Client) (rows []*row, err error) {
	o.filter.States = []api.JobState{api.Pending}
	reply, err := conn.Jobs(ctx, api.JobsRequest{Filter: o.filter, Factors: true})
	if err != nil {
		return nil, err
	}
	for i := range reply.Jobs {
		job := &reply.Jobs[i]
		for _, f := range job.Factors {
			if job.EligibleTime != 0 && job.EligibleTime <= reply.Time && (len(o.filter.Partitions) == 0 || slices.Contains(o.filter.Partitions, f.Partition)) {
				rows = append(rows, &row{job, f})
			}
		}
	}
	return rows, nil
}
