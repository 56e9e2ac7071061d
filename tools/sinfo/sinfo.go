// Package sinfo lists partitions and nodes.
package sinfo

import (
	"context"
	"slices"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/columns"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/listing"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Command returns sinfo.
func Command() *cli.Command {
	return &cli.Command{
		Name:     "sinfo",
		Summary:  "List partitions and the states of their nodes.",
		Usage:    []string{"[options]"},
		Options:  func() getopt.Table { return new(options).table(nil) },
		Sections: sections,
		Run:      run,
	}
}

func sections() []cli.Section {
	return append([]cli.Section{
		listing.SyntaxSection(),
		{Title: "Lines", Text: "Nodes share a line when the printed fields agree. Sizes may differ, and then read as `8+`.\n" +
			"The default order is `#P,-t`, where `#P` is the order of the configuration. With `--Node` it is `N`.\n"},
		{Title: "Marks after a state", Header: []string{"Mark", "Meaning"}, Rows: [][]string{
			{"*", "the node does not respond"},
			{"~", "it is powered down"},
			{"#", "it is powering up"},
			{"%", "it is powering down"},
			{"!", "it is waiting to be powered down"},
			{"$", "it is in a reservation for maintenance"},
			{"+", "it is allocated, and some of its jobs are ending"},
			{"-", "backfill keeps its free CPUs for a waiting job"},
		}},
	}, fieldSections()...)
}

// lister prints one listing, as often as it is asked to.
type lister struct {
	*options
	layout *columns.Layout[*group]
	fitted bool
	order  columns.Order[*group]
}

func newLister(env *cli.Env) (*lister, error) {
	o, err := parseOptions(env)
	if err != nil {
		return nil, err
	}
	format, fitted := o.format()
	l := &lister{options: o, fitted: fitted}
	if l.layout, err = listing.Compile(env, allFields(), format, "node"); err != nil {
		return nil, err
	}
	o.Explain(env, format, o.order())
	l.order, err = parseOrder(o.order())
	return l, err
}

func run(ctx context.Context, env *cli.Env) error {
	l, err := newLister(env)
	if err != nil {
		return err
	}
	conn, err := l.AsOf.Connect(ctx, env, "")
	if err != nil {
		return loadError(err)
	}
	defer conn.Close()
	return l.Repeat(ctx, env, func() error {
		cluster, err := conn.Cluster(ctx, api.ClusterRequest{Nodes: true, Reservations: l.listingReservations || l.Data.Wanted()})
		if err != nil {
			return loadError(err)
		}
		name := conn.User()
		return l.print(env, cluster, cli.NewViewer(name, &cluster.Config))
	})
}

func loadError(err error) error { return cli.Failf("slurm_load_partitions: %v", err) }

func (l *lister) print(env *cli.Env, cluster *api.ClusterReply, who cli.Viewer) error {
	if err := cli.CheckClusters(l.Clusters, cluster.Config.ClusterName); err != nil {
		return err
	}
	if l.Data.Wanted() {
		return l.Data.Print(env, cluster.Config.ClusterName, l.structured(cluster, who))
	}
	if l.listingReservations {
		l.printReservations(env, cluster)
		return nil
	}
	groups := l.order.Sorted(l.merge(cluster, who, l.layout))
	page := listing.Page[*group]{Cluster: cluster.Config.ClusterName, Time: cluster.Time, Layout: l.layout}
	if l.fitted {
		page.Layout = fit(l.layout, groups)
	}
	page.Lines = page.Layout.Lines(slices.Values(groups))
	return page.Print(env, &l.Options)
}

// structured is the nodes one by one in the old versions, and in the new those that are alike together.
func (l *lister) structured(cluster *api.ClusterReply, who cli.Viewer) slurmdata.Value {
	if l.listingReservations {
		return slurmdata.Reservations.Is(cluster.Reservations)
	}
	partitions := slurmdata.PartitionsOf(cluster, func(p *api.Partition) bool { return l.showsPartition(p, who) })
	nodesIn := func(some ...slurmdata.Partition) []slurmdata.Node {
		return slurmdata.NodesOf(cluster, func(n *api.Node) bool {
			return l.showsNode(n) && slices.ContainsFunc(some, func(p slurmdata.Partition) bool { return slices.Contains(n.Partitions, p.Name) })
		})
	}
	if l.Data.Version.Old() {
		return slurmdata.Nodes.Is(nodesIn(partitions...))
	}
	var groups []slurmdata.NodeGroup
	for _, partition := range partitions {
		groups = append(groups, slurmdata.GroupNodes(partition, nodesIn(partition))...)
	}
	return slurmdata.NodeGroups.Is(groups)
}
