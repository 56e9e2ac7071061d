package submission

import (
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxEstimates bounds the planning that one request can ask for.
const maxEstimates = 10

// estimate plans a job behind those that are running. As in Slurm, other pending jobs are not counted.
func (d *draft) estimate(job *candidate) (*api.Estimate, *api.Error) {
	if d.estimates++; d.estimates > maxEstimates {
		return nil, api.Errorf(api.CodeTooLarge, "a request may have at most %d jobs with test_only", maxEstimates)
	}
	spec := &job.valid.Spec
	input := d.state.BackfillInput(max(d.now.Unix(), spec.Begin), 0)
	if r := d.state.Reservation(spec.Reservation); r != nil {
		input = insideOf(r, input)
	}
	trial := backfill.Job{ID: d.nextID, UID: job.owner.UID, Spec: spec, Count: 1}
	blocked := "the nodes that it needs are out of service, or busy for longer than bf_window"
	for _, name := range spec.Partitions {
		partition := d.state.Site.Partition(name)
		if partition == nil {
			continue
		}
		if reason := partition.Blocks(spec); reason != "" {
			blocked = reason
		} else {
			trial.Partitions = append(trial.Partitions, partition)
		}
	}
	input.Jobs = []backfill.Job{trial}
	slots := backfill.Plan(input)
	if len(slots) == 0 {
		return nil, jobspec.ErrNodeConfig.WithDetail("no start can be foreseen: %s", blocked)
	}
	estimate := &api.Estimate{JobID: d.nextID, StartTime: slots[0].Start, NodeList: cluster.NodeList(slots[0].Shares), Partition: slots[0].Partition}
	for _, share := range slots[0].Shares {
		estimate.CPUs += share.CPUs
	}
	return estimate, nil
}

// insideOf narrows a plan to what a reservation holds, from when it is next active.
func insideOf(r *reserve.Reservation, input backfill.Input) backfill.Input {
	period, _ := reserve.Next(&r.Reservation, input.Now)
	input.Now, input.Reserved = max(input.Now, period.Start), nil
	for node, offered := range input.Offered {
		input.Offered[node] = r.Inside(node, offered, placement.Held{})
	}
	return input
}
