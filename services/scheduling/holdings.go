package scheduling

import (
	"cmp"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func demandOf(job *cluster.Job, member *policy.Member, allocation *events.JobAllocated) policy.Demand {
	demand := member.Demand(placement.SizeOf(allocation.Shares), job.Spec.Terms)
	demand.Minutes = cmp.Or(allocation.TimeLimit, demand.Minutes)
	return demand
}

// charge counts an allocation against limits for the rest of the round, or takes that back.
func (d *draft) charge(job *cluster.Job, allocation *events.JobAllocated, sign int) {
	if d.state.Config().Enforce.Limits {
		member := d.state.Member(job, allocation.Partition)
		charge := member.Running(demandOf(job, member, allocation), d.now.Unix())
		d.charges.Add(&charge, sign)
	}
}

// free is what a node has left for a partition's jobs, counting the round's own choices, once the jobs
// that hold vacated have left.
func (d *draft) free(partition *placement.Partition, node int, vacated placement.Held) placement.Free {
	if !d.state.Nodes[node].InService() {
		return placement.Free{}
	}
	free := d.state.Free(node).Less(d.nodes[node].Plus(vacated, -1))
	if partition.MaxCPUsPerNode == api.Unlimited {
		return free
	}
	return partition.Ration(free, d.state.Nodes[node].CPUsIn(partition.Name)+d.partitions[partitionNode{partition.Name, node}])
}

// sweep is shared by the round's jobs that ask the same of a partition. It is nil if the partition refuses what they ask.
func (d *draft) sweep(job *cluster.Job, partition *placement.Partition) *placement.Sweep {
	key := sweepKey{partition, job.Spec.Resources}
	if sweep := d.sweeps[key]; sweep != nil {
		return sweep
	}
	request, err := partition.Request(&job.Spec.Resources)
	if err != nil {
		return nil
	}
	d.sweeps[key] = request.Sweep(func(node int) placement.Free {
		// Most nodes of a busy cluster are full, and this is much the cheapest way to tell.
		if d.state.Nodes[node].Held.CPUs+d.nodes[node].CPUs >= d.state.Site.Capacity(node).CPUs {
			return placement.Free{}
		}
		return d.free(partition, node, placement.Held{})
	})
	return d.sweeps[key]
}

// HeldIn implements cluster.Holdings. So do the next two.
func (d *draft) HeldIn(reservation string, node int) placement.Held {
	return d.state.HeldIn(reservation, node).Plus(d.reserved[reservationNode{reservation, node}], +1)
}

func (d *draft) LicensesIn(reservation, name string) int {
	return d.state.LicensesIn(reservation, name) + d.licenses[licenseKey{reservation, name}]
}

func (d *draft) LicensesFree(name string) int {
	return d.state.LicensesFree(name) - d.licenses[licenseKey{name: name}]
}

// use notes that the round hands out, or takes back, what one run holds.
func (d *draft) use(job *cluster.Job, partition string, shares []api.Share, sign int) {
	reservation := job.Spec.Reservation
	for _, share := range shares {
		if job.State == api.Suspended {
			share.CPUs, share.Sockets = 0, nil // It has given them up already.
		}
		d.useShare(job, partition, share, sign)
	}
	for _, license := range job.Spec.Licenses {
		if d.licenses[licenseKey{name: license.Name}] += sign * license.Count; reservation != "" {
			d.licenses[licenseKey{reservation, license.Name}] += sign * license.Count
		}
	}
	if job.Array != nil {
		d.arrays[job.Array] += sign
	}
}

func (d *draft) useShare(job *cluster.Job, partition string, share api.Share, sign int) {
	node, found := d.state.Site.NodeIndex(share.Node)
	if !found {
		return
	}
	if sign < 0 {
		clear(d.sweeps) // They may have passed this node.
	}
	held := d.state.Site.Held(node, &share)
	d.nodes[node] = d.nodes[node].Plus(held, sign)
	d.partitions[partitionNode{partition, node}] += sign * share.CPUs
	if key := (reservationNode{job.Spec.Reservation, node}); key.reservation != "" {
		d.reserved[key] = d.reserved[key].Plus(held, sign)
	}
}
