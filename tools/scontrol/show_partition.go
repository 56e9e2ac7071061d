package scontrol

import (
	"cmp"
	"context"
	"strconv"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (s *session) showPartitions(ctx context.Context, args []string) error {
	cluster := s.cluster(ctx, "slurm_load_partitions error", api.ClusterRequest{Nodes: true})
	if cluster == nil {
		return nil
	}
	viewer := cli.NewViewer(s.conn.User(), &cluster.Config)
	shown := false
	for i := range cluster.Config.Partitions {
		partition := &cluster.Config.Partitions[i]
		if (len(args) == 0 || args[0] == partition.Name) && (s.all || viewer.Sees(partition)) {
			s.print(partitionRecord(partition, cluster))
			shown = true
		}
	}
	switch {
	case shown:
	case len(args) > 0:
		s.notFound("Partition", args[0])
	default:
		s.note("No partitions in the system")
	}
	return nil
}

// partitionRecord leaves no value empty, which Open OnDemand's parser needs.
func partitionRecord(p *api.Partition, cluster *api.ClusterReply) record {
	total := describe.Total(cluster, p.Name)
	overTime := "NONE"
	if p.OverTimeLimit != nil {
		overTime = count(*p.OverTimeLimit)
	}
	var r record
	r.add("PartitionName=%s", p.Name)
	r.add("%s %s %s", access("Groups", p.AllowGroups, nil), access("Accounts", p.AllowAccounts, p.DenyAccounts), access("Qos", p.AllowQOS, p.DenyQOS))
	r.add("AllocNodes=ALL%s Default=%s QoS=%s", optional("Alternate", p.Alternate), yesNo(p.Default), cmp.Or(p.QOS, "N/A"))
	r.add("DefaultTime=%s DisableRootJobs=%s ExclusiveUser=NO ExclusiveTopo=NO GraceTime=%d Hidden=%s",
		limit(p.DefaultTime, "NONE"), yesNo(p.DisableRootJobs), p.GraceTime, yesNo(p.Hidden))
	r.add("MaxNodes=%s MaxTime=%s MinNodes=%d LLN=%s MaxCPUsPerNode=%s MaxCPUsPerSocket=UNLIMITED",
		count(p.MaxNodes), limit(p.MaxTime, "00:00:00"), p.MinNodes, yesNo(p.LeastLoaded), count(p.MaxCPUsPerNode))
	r.add("Nodes=%s", orNull(p.Nodes))
	r.add("PriorityJobFactor=%d PriorityTier=%d RootOnly=%s ReqResv=%s OverSubscribe=%s",
		p.PriorityJobFactor, p.PriorityTier, yesNo(p.RootOnly), yesNo(p.NeedsReservation), choose(p.Exclusive, "EXCLUSIVE", "NO"))
	r.add("OverTimeLimit=%s PreemptMode=%s", overTime, cmp.Or(p.PreemptMode, "OFF"))
	r.add("State=%s TotalCPUs=%d TotalNodes=%d SelectTypeParameters=NONE", p.State, total.CPUs, total.Nodes)
	r.add("JobDefaults=(null)")
	r.add("%s %s", memoryLimit("DefMem", p.Memory.DefPerCPU, p.Memory.DefPerNode), memoryLimit("MaxMem", p.Memory.MaxPerCPU, p.Memory.MaxPerNode))
	r.add("TRES=%s", choose(total.Nodes == 0, describe.Null, total.Format(memsize.Style{})))
	r.addSet("TRESBillingWeights=%s", describe.BillingWeights(p))
	return r
}

// access shows the deny list only where there is no allow list, which would override it.
func access(what string, allow, deny []string) string {
	if len(allow) == 0 && len(deny) > 0 {
		return "Deny" + what + "=" + commas(deny)
	}
	return "Allow" + what + "=" + cmp.Or(commas(allow), "ALL")
}

func memoryLimit(key string, perCPU, perNode int64) string {
	if perCPU > 0 {
		return key + "PerCPU=" + strconv.FormatInt(perCPU, 10)
	}
	return key + "PerNode=" + choose(perNode > 0, strconv.FormatInt(perNode, 10), "UNLIMITED")
}
