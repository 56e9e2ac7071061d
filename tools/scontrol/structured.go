package scontrol

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// finder returns what to print of the cluster, and whether it has anything. names is empty to ask for all.
type finder func(s *session, cluster *api.ClusterReply, names []string) (slurmdata.Value, bool)

// structuredAction is what shows an entity under --json or --yaml.
func structuredAction(entity string) action {
	switch entity {
	case "jobs", "jobid":
		return (*session).structuredJobs
	case "nodes":
		return finder(findNodes).action("Node")
	case "partitions", "partitionname":
		return finder(findPartitions).action("Partition")
	case "reservations", "reservationname":
		return finder(findReservations).action("Reservation")
	case "licenses":
		return finder(findLicenses).action("License")
	}
	return func(*session, context.Context, []string) error {
		return fmt.Errorf("show %s has no structured output; jobs, nodes, partitions, reservations and licenses do", entity)
	}
}

func (s *session) structuredJobs(ctx context.Context, args []string) error {
	var filter api.JobFilter
	if len(args) > 0 {
		filter.IDs = []api.Value{api.Value(args[0])}
	}
	reply := s.jobs(ctx, filter)
	if reply == nil {
		return nil
	}
	if len(reply.Unknown) > 0 {
		s.refuse(labelJobs+": ", api.ErrInvalidJobID, "")
	}
	return s.data.PrintJobs(ctx, s.env, s.conn, func(yield func(*api.Job) bool) {
		for i := range reply.Jobs {
			if !yield(&reply.Jobs[i]) {
				return
			}
		}
	}, reply.Time)
}

func (find finder) action(kind string) action {
	return func(s *session, ctx context.Context, names []string) (err error) {
		if kind == "Node" {
			if names, err = hostlist.Expand(commas(names)); err != nil {
				return err
			}
		}
		cluster := s.cluster(ctx, "slurm_load_"+strings.ToLower(kind)+"s error", api.ClusterRequest{Nodes: true, Reservations: true})
		if cluster == nil {
			return nil
		}
		value, found := find(s, cluster, names)
		if err = s.data.Print(s.env, cluster.Config.ClusterName, value, slurmdata.LastUpdate.Is(cluster.Time)); err == nil && !found && len(names) > 0 {
			err = cli.Failf("%s %s not found", kind, hostlist.Fold(names))
		}
		return err
	}
}

func wanted(names []string, name string) bool { return len(names) == 0 || slices.Contains(names, name) }

func findNodes(s *session, cluster *api.ClusterReply, names []string) (slurmdata.Value, bool) {
	nodes := slurmdata.NodesOf(cluster, func(n *api.Node) bool { return wanted(names, n.Config.Name) && (s.future || n.State != api.NodeFuture) })
	return slurmdata.Nodes.Is(nodes), len(nodes) > 0
}

func findPartitions(s *session, cluster *api.ClusterReply, names []string) (slurmdata.Value, bool) {
	viewer := cli.NewViewer(s.conn.User(), &cluster.Config)
	partitions := slurmdata.PartitionsOf(cluster, func(p *api.Partition) bool { return wanted(names, p.Name) && (s.all || viewer.Sees(p)) })
	return slurmdata.Partitions.Is(partitions), len(partitions) > 0
}

func findReservations(_ *session, cluster *api.ClusterReply, names []string) (slurmdata.Value, bool) {
	found := slices.DeleteFunc(cluster.Reservations, func(r api.Reservation) bool { return !wanted(names, r.Name) })
	return slurmdata.Reservations.Is(found), len(found) > 0
}

func findLicenses(_ *session, cluster *api.ClusterReply, names []string) (slurmdata.Value, bool) {
	found := slices.DeleteFunc(describe.LicenseUses(cluster), func(l describe.LicenseUse) bool { return !wanted(names, l.Name) })
	return slurmdata.Licenses.Is(found), len(found) > 0
}
