package sacct

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// ran reports whether the job was ever given nodes.
func (r *row) ran() bool { return r.NodeList != "" && r.State != api.Pending }

func ended(state api.JobState) bool { return state.Finished() || state == api.Requeued }

// span is the row's start and end, each 0 if it has not come. A live job's own times are forecasts.
func (r *row) span() (start, end int64) {
	if r.step != nil {
		start, end = r.step.StartTime, r.step.EndTime
	} else {
		if r.ran() {
			start = r.StartTime
		}
		if ended(r.State) {
			end = r.EndTime
		}
	}
	if r.until == 0 {
		return start, end
	}
	end = min(max(cmp.Or(end, r.until), r.since), r.until)
	return min(max(cmp.Or(start, end), r.since), end), end
}

func (r *row) start() string {
	start, end := r.span()
	if start == 0 && end != 0 {
		return "None"
	}
	return timespec.Stamp(start)
}

func (r *row) end() string {
	_, end := r.span()
	return timespec.Stamp(end)
}

// stampOrStart shows a time of the job. A step has its start in that place.
func stampOrStart(of func(*api.Job) int64) func(*row) string {
	return func(r *row) string {
		if r.step != nil {
			return r.start()
		}
		return timespec.Stamp(of(r.Job))
	}
}

func (r *row) elapsed() int64 {
	start, end := r.span()
	if start == 0 {
		return 0
	}
	return max(cmp.Or(end, r.now)-start-r.suspended(), 0)
}

// suspended is not cut by --truncate, since only the sum of the suspensions is kept.
func (r *row) suspended() int64 {
	state, since, earlier := r.State, r.SuspendTime, r.SuspendedSeconds
	if r.step != nil {
		state, since, earlier = r.step.State, r.step.SuspendTime, r.step.SuspendedSeconds
	}
	if state != api.Suspended {
		return earlier
	}
	return earlier + max(cmp.Or(r.until, r.now)-since, 0)
}

func (r *row) cpuTime() int64 { return r.elapsed() * int64(r.cpus()) }

// planned is how long the job waited once it was eligible.
func (r *row) planned() int64 {
	if r.EligibleTime == 0 {
		return 0
	}
	start, end := r.span()
	return max(cmp.Or(start, end, r.now)-r.EligibleTime, 0)
}

func (r *row) plannedCPU() int64 { return r.planned() * int64(r.requested().cpus) }

func (r *row) timeLimit() string {
	if r.Spec.TimeLimit <= 0 {
		return r.timeLimitRaw()
	}
	return timespec.Long(int64(r.Spec.TimeLimit) * 60)
}

func (r *row) timeLimitRaw() string {
	switch r.Spec.TimeLimit {
	case api.Unlimited:
		return "UNLIMITED"
	case 0:
		return "Partition_Limit"
	}
	return strconv.Itoa(r.Spec.TimeLimit)
}

// preciseDuration shows milliseconds in place of hours, where there are none of those.
func preciseDuration(micros int64) string {
	seconds := micros / 1e6
	if seconds >= 3600 || micros%1e6 == 0 {
		return timespec.Long(seconds)
	}
	return fmt.Sprintf("%02d:%02d.%03d", seconds/60, seconds%60, micros%1e6/1e3)
}
