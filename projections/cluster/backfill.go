package cluster

import (
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/reserve"
)

// BackfillInput copies what backfill needs to plan the best maxJobs queued jobs, so that it can work
// while the state moves on. Jobs in a reservation are left to the main pass.
func (s *State) BackfillInput(now int64, maxJobs int) backfill.Input {
	input := backfill.Input{Now: now, Site: s.Site, Offered: make([]placement.Free, len(s.Nodes)), Reserved: s.reservedPeriods(now)}
	for i, node := range s.Nodes {
		input.Offered[i] = s.Offered(i)
		for job := range node.Jobs() {
			if job.Run.Shares[0].Node != node.Name {
				continue
			}
			input.Running = append(input.Running, backfill.Running{
				End: s.expectedEnd(job, now), Shares: job.Run.Shares, Licenses: job.Spec.Licenses, Partition: job.Run.Partition,
			})
		}
	}
	listed := map[*Job]bool{}
	room := map[*Array]int{}
	for turn := range s.Turns(func(q *Queue) bool { return len(input.Jobs) >= maxJobs || q.Reservation != "" }) {
		job := turn.Job
		if breach := turn.Breach(now, nil); breach != nil {
			if breach.ForAll {
				turn.SkipLane()
			}
			continue
		}
		count := job.Startable()
		if job.Array != nil {
			count = min(count, job.Array.Room()-room[job.Array])
		}
		if count > 0 && !listed[job] {
			listed[job], room[job.Array] = true, room[job.Array]+count
			input.Jobs = append(input.Jobs, backfill.Job{
				ID: job.ID, UID: job.Owner.UID, Spec: job.Spec.Terms, Partitions: job.Partitions(), Count: count,
				Estimate: s.predict(job), NoReserve: turn.Member.NoReserve,
			})
		}
	}
	return input
}

// maxPlannedPeriods bounds the periods of one reservation that backfill plans round. A start that
// would run into a later one is refused when it is checked.
const maxPlannedPeriods = 200

func (s *State) reservedPeriods(now int64) (periods []backfill.Reserved) {
	for _, r := range s.reservations {
		count := 0
		for p := range reserve.Periods(&r.Reservation, now) {
			periods = append(periods, backfill.Reserved{Start: p.Start, Running: backfill.Running{End: p.End, Shares: r.Holdings, Licenses: r.Licenses}})
			if count++; count == maxPlannedPeriods {
				break
			}
		}
	}
	return periods
}

// Startable is how many of a queued record's tasks may start together, before any throttle.
func (j *Job) Startable() int {
	if j.Singleton() {
		return 1
	}
	return j.Count()
}
