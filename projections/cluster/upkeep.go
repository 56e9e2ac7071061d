package cluster

import (
	"time"

	"github.com/sluice-hpc/sluice/events"
)

func (s *State) restored(e *events.Restored) {
	s.nextJobID = max(s.nextJobID, e.NextJobID)
	s.orderOffset = max(s.orderOffset, uint64(s.Nanos/int64(time.Microsecond)))
}

// OrderSequence ranks agents' orders. It is the log's sequence until a restore winds that back.
// From then on the time of the restore is added, in microseconds, which outruns any log that was lost.
func (s *State) OrderSequence() uint64 { return s.orderOffset + s.Seq }

// PayloadBatches is the set of batches that hold the script or environment of some job in memory.
// A finished job counts, since it can be requeued.
func (s *State) PayloadBatches() map[uint64]bool {
	batches := map[uint64]bool{}
	for job := range s.Jobs() {
		batches[job.Script.Batch], batches[job.Env.Batch] = true, true
	}
	delete(batches, 0)
	return batches
}
