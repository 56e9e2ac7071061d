package backfill

import (
	"cmp"
	"math"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// never is a time after all others, and the length of a job without a limit.
const never = math.MaxInt64

const minute = 60

// A period is how long a job runs and between which times, in seconds.
type period struct {
	// A slot lasts from least, which is TimeMin if the job has one, to most.
	least, most     int64
	begin, deadline int64
}

func periodOf(spec *api.JobSpec, part *placement.Partition) period {
	most := seconds(spec.TimeLimit)
	if !spec.OverMaxTime {
		most = min(most, seconds(part.MaxTime))
	}
	return period{
		least:    min(seconds(spec.TimeMin), most),
		most:     most,
		begin:    spec.Begin,
		deadline: cmp.Or(spec.Deadline, never),
	}
}

func seconds(limit int) int64 {
	if limit <= 0 || limit > never/minute {
		return never
	}
	return int64(limit) * minute
}

func after(start, length int64) int64 {
	if length > never-start {
		return never
	}
	return start + length
}

// end is how long a slot must last. A job without a limit runs until its deadline.
func (p period) end(start int64) int64 { return min(after(start, p.least), p.deadline) }

// shortest is the least that a slot can last.
func (p period) shortest() int64 {
	if p.least == never && p.deadline != never {
		return minute
	}
	return p.least
}

// lastStart is the latest start with which the job is done by a given time and by its deadline. It is
// negative if there is none.
func (p period) lastStart(by int64) int64 {
	switch {
	case p.least == never && by < p.deadline:
		return -1
	case p.deadline == never && by == never:
		return never
	}
	return min(by, p.deadline) - p.shortest()
}

// limit is the time limit, in minutes, of a slot whose resources stay free until a given time.
func (p period) limit(start, freeUntil int64) int {
	end := min(after(start, p.most), p.deadline, freeUntil)
	if end == never {
		return api.Unlimited
	}
	return int((end - start) / minute)
}
