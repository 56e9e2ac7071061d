package submission

import (
	"slices"
	"sync"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// A job takes nearly a kilobyte as a request, and again as a candidate. Using their lists again saves
// collections, each of which must look at every waiting job.
var (
	spareRequests   spares[api.JobRequest]
	spareCandidates spares[candidate]
)

// maxSpareLength bounds what a request of one job may have to clear.
const maxSpareLength = 256

// spares are lists that are zero up to their capacity.
type spares[T any] struct{ pool sync.Pool }

func (s *spares[T]) get(length int) []T {
	var list []T
	if spare, found := s.pool.Get().(*[]T); found {
		list = *spare
	}
	return slices.Grow(list, length)[:length]
}

// put takes a list to which nothing refers any more.
func (s *spares[T]) put(list []T) {
	if cap(list) <= maxSpareLength {
		clear(list[:cap(list)]) // A request that names "jobs" twice leaves some past the end.
		s.pool.Put(new(list[:0]))
	}
}
