package cluster

import (
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// BackfillInput copies what backfill needs to plan the best maxJobs queued jobs, so that it can work
// while the state moves on.
func (s *State) BackfillInput(now int64, maxJobs int) backfill.Input {
	input := backfill.Input{Now: now, Site: s.Site, Offered: make([]placement.Free, len(s.Nodes))}
	for i, node := range s.Nodes {
		input.Offered[i] = s.Offered(i)
		for job := range node.Jobs() {
			if job.Run.Shares[0].Node != node.Name {
				continue
			}
			running := backfill.Running{End: job.Limit(), Shares: job.Run.Shares, Licenses: job.Spec.Licenses, Partition: job.Run.Partition}
			if job.State == api.Completing {
				running.End = now + int64(s.Config().KillWait)
			}
			input.Running = append(input.Running, running)
		}
	}
	listed := map[*Job]bool{}
	room := map[*Array]int{}
	for turn := range s.Turns(func(*Queue) bool { return len(input.Jobs) >= maxJobs }) {
		job := turn.Job
		count := job.Startable()
		if job.Array != nil {
			count = min(count, job.Array.Room()-room[job.Array])
		}
		if count > 0 && !listed[job] {
			listed[job], room[job.Array] = true, room[job.Array]+count
			input.Jobs = append(input.Jobs, backfill.Job{
				ID: job.ID, UID: job.Owner.UID, Spec: job.Spec, Partitions: job.Partitions(), Count: count,
			})
		}
	}
	return input
}

// Startable is how many of a queued record's tasks may start together, before any throttle.
func (j *Job) Startable() int {
	if j.Singleton() {
		return 1
	}
	return j.Count()
}
