// Package squeue lists the jobs that wait, run or have just ended.
package squeue

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/columns"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/listing"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command returns squeue.
func Command() *cli.Command {
	return &cli.Command{
		Name:     "squeue",
		Summary:  "List the jobs in the queue.",
		Usage:    []string{"[options]"},
		Options:  func() getopt.Table { return new(options).table(nil) },
		Sections: sections,
		Run:      run,
	}
}

func sections() []cli.Section {
	return append([]cli.Section{
		listing.SyntaxSection(),
		{Title: "Filters", Text: "A job must match every filter that is given. An empty list, such as `-u ''`, matches no job.\n"},
		{Title: "Order", Text: "The default is `P,t,-p`; it is `S` with `--start` and `P,i` with `--steps`. Ties go by job id.\n"},
		{Title: "Arrays", Text: "A list of pending indices is cut to `SLURM_BITSTR_LEN` bytes: 64 unless set, and 0 for no bound.\n"},
	}, fieldSections()...)
}

// lister prints one listing, as often as it is asked to.
type lister struct {
	*options
	view   *view
	layout *columns.Layout[row]
	order  columns.Order[row]
}

func newLister(env *cli.Env) (*lister, error) {
	o, err := parseOptions(env)
	if err != nil {
		return nil, err
	}
	if o.Data.Wanted() && o.steps {
		return nil, errors.New("--steps has no structured output; sacct --json has each job's steps")
	}
	l := &lister{options: o, view: newView(o, env.Getenv)}
	fields, kind := l.view.jobFields, "job"
	if o.steps {
		fields, kind = l.view.stepFields, "job step"
	}
	all := fields()
	if l.layout, err = listing.Compile(env, all, o.format(), kind); err != nil {
		return nil, err
	}
	o.Explain(env, o.format(), o.order())
	l.order, err = all.ParseOrder(o.order())
	return l, err
}

func run(ctx context.Context, env *cli.Env) error {
	l, err := newLister(env)
	if err != nil {
		return err
	}
	conn, err := l.AsOf.Connect(ctx, env, "")
	if err != nil {
		return l.loadError(err)
	}
	defer conn.Close()
	if err := l.learnCluster(ctx, conn); err != nil {
		return err
	}
	if l.me {
		l.filter.Users = []string{conn.User()}
	}
	return l.Repeat(ctx, env, func() error {
		if l.Data.Wanted() {
			return l.printData(ctx, env, conn)
		}
		return l.print(ctx, env, conn)
	})
}

func (l *lister) print(ctx context.Context, env *cli.Env, conn *client.Client) error {
	sheet := newSheet(l.layout, l.order, l.array)
	if err := l.load(ctx, conn, sheet.add); err != nil {
		return l.loadError(err)
	}
	return l.printSheet(env, sheet)
}

func (l *lister) printSheet(env *cli.Env, sheet *sheet) error {
	page := listing.Page[row]{Cluster: l.view.cluster, Time: l.view.now, Layout: l.layout, Lines: sheet.sorted}
	return page.Print(env, &l.Options)
}

func (l *lister) printData(ctx context.Context, env *cli.Env, conn *client.Client) error {
	var all []row
	if err := l.load(ctx, conn, func(rows []row) { all = append(all, rows...) }); err != nil {
		return l.loadError(err)
	}
	all = l.order.Sorted(all)
	jobs := slices.Values(all)
	if l.array {
		jobs = eachTask(all)
	}
	return l.Data.PrintJobs(ctx, env, conn, jobs, l.view.now)
}

// loadError words a failure as tools expect it: they take this prefix to mean "ask again later".
func (l *lister) loadError(err error) error {
	if l.steps {
		return cli.Failf("slurm_get_job_steps error: %v", err)
	}
	return cli.Failf("slurm_load_jobs error: %v", err)
}

// learnCluster asks about the cluster itself, for the few options and fields that need it.
func (l *lister) learnCluster(ctx context.Context, conn *client.Client) error {
	if l.Clusters == "" && l.nodes == nil && !l.byPartition && !l.layout.Uses("Cluster") {
		return nil
	}
	cluster, err := conn.Cluster(ctx, api.ClusterRequest{Nodes: l.nodes != nil})
	if err != nil {
		return l.loadError(err)
	}
	l.view.cluster = cluster.Config.ClusterName
	if l.byPartition {
		l.view.tiers = map[string]int{}
		for _, partition := range cluster.Config.Partitions {
			l.view.tiers[partition.Name] = partition.PriorityTier
		}
	}
	if l.nodes != nil {
		if l.filter.Nodes, err = resolveNodes(*l.nodes, cluster.Nodes); err != nil {
			return err
		}
	}
	return cli.CheckClusters(l.Clusters, l.view.cluster)
}

// resolveNodes turns a hostlist of node names and host names into one of node names.
func resolveNodes(list string, nodes []api.Node) (string, error) {
	given, err := hostlist.Expand(list)
	if err != nil {
		return "", fmt.Errorf("Invalid node name %s: %w", list, err)
	}
	known := map[string][]string{}
	for i := range nodes {
		known[nodes[i].Config.Hostname] = append(known[nodes[i].Config.Hostname], nodes[i].Config.Name)
	}
	for i := range nodes {
		known[nodes[i].Config.Name] = []string{nodes[i].Config.Name}
	}
	if host, err := os.Hostname(); err == nil && known["localhost"] == nil {
		short, _, _ := strings.Cut(host, ".")
		known["localhost"] = known[short]
	}
	var names []string
	for _, name := range given {
		if known[name] == nil {
			return "", fmt.Errorf("Invalid node name %s", name)
		}
		names = append(names, known[name]...)
	}
	return hostlist.FoldSorted(names), nil
}

// load hands on the rows of each page, with the view at that page's time.
func (l *lister) load(ctx context.Context, conn *client.Client, take func([]row)) error {
	named := len(l.filter.IDs) > 0 || len(l.filter.Partitions) > 0
	request := api.JobsRequest{Filter: l.filter, SkipHidden: !l.All && !named, AnyCase: true, Brief: l.brief() && !l.Data.Wanted(), Steps: l.steps}
	pages, unknown := conn.SkimJobs, false
	if l.Data.Wanted() {
		pages = conn.JobPages // Its rows are kept.
	}
	for page, err := range pages(ctx, request) {
		if err != nil {
			return err
		}
		l.view.now, unknown = page.Time, unknown || len(page.Unknown) > 0
		take(l.rows(page, conn.User()))
	}
	if !unknown || len(l.refs) != 1 || l.steps {
		return nil
	}
	// A lone unknown job is an error, but an unknown task of a known array is not.
	if ref := l.refs[0]; ref.Tasks != nil {
		id := api.Value(strconv.FormatUint(ref.ID, 10))
		array, err := conn.Jobs(ctx, api.JobsRequest{Filter: api.JobFilter{IDs: []api.Value{id}, States: []api.JobState{api.Pending}}})
		if err != nil || !slices.Contains(array.Unknown, id) {
			return err
		}
	}
	return api.ErrInvalidJobID
}

// briefLetters are the fields that a reply to api.JobsRequest.Brief is enough for.
const briefLetters = "iAFKjuUgGPtTrREQpVSeMlLNBYDC"

func (l *lister) brief() bool {
	needsMore := func(letter byte) bool { return strings.IndexByte(briefLetters, letter) < 0 }
	for _, column := range l.layout.Columns {
		if column.Field != nil && needsMore(column.Letter) {
			return false
		}
	}
	return !slices.ContainsFunc(l.order.Letters(), needsMore)
}
