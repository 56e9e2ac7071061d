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

// decide brings the pilots, in order of id, towards the demand. Those that wait go first, and then the
// youngest. With no demand known, the pool keeps its size.
func decide(pool *api.Glidein, demand *int, pilots []api.Job) (s step) {
	var waiting, running []api.Value
	for i := range pilots {
		if id := api.Value(strconv.FormatUint(pilots[i].JobID, 10)); pilots[i].State == api.Pending {
			waiting = append(waiting, id)
		} else {
			running = append(running, id)
		}
	}
	s.running, s.pending = len(running), len(waiting)
	s.wanted = min(max(*cmp.Or(demand, new(len(pilots))), pool.Min), pool.Max)
	if s.wanted < len(pilots) {
		s.cancel = append(running, waiting...)[s.wanted:]
	} else {
		s.submit = max(min(s.wanted-len(pilots), maxPending-s.pending), 0)
	}
	return s
}
