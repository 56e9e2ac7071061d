// Package glidein keeps pools of pilot jobs running, on whatever real jobs leave idle.
package glidein

import (
	"cmp"
	"strconv"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxPending keeps a large pool on a full cluster from filling the queue.
const maxPending = 100

// JobName is that of a pool's pilots.
func JobName(pool string) string { return "glidein-" + pool }

// step is what one look at a pool leads to.
type step struct {
	wanted, running, pending int
	submit                   int
	cancel                   []api.Value
}

// byWorth has the states of a pool's pilots. The later a state, the less is lost by cancelling one in it.
var byWorth = []api.JobState{api.Running, api.Suspended, api.Configuring, api.Pending}

// decide brings the pilots towards the demand. Those of least worth go first, and of equals the youngest.
// With no demand known, the pool keeps its size.
func decide(pool *api.Glidein, demand *int, pilots []api.Job) (s step) {
	for i := range pilots {
		if pilots[i].State == api.Pending {
			s.pending++
		}
	}
	s.running = len(pilots) - s.pending
	s.wanted = min(max(*cmp.Or(demand, new(len(pilots))), pool.Min), pool.Max)
	if s.wanted < len(pilots) {
		s.cancel = inOrderOfWorth(pilots)[s.wanted:]
	} else {
		s.submit = max(min(s.wanted-len(pilots), maxPending-s.pending), 0)
	}
	return s
}

// inOrderOfWorth takes pilots in order of id.
func inOrderOfWorth(pilots []api.Job) (ids []api.Value) {
	for _, state := range byWorth {
		for i := range pilots {
			if pilots[i].State == state {
				ids = append(ids, api.Value(strconv.FormatUint(pilots[i].JobID, 10)))
			}
		}
	}
	return ids
}
