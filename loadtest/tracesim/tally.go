package tracesim

import (
	"cmp"
	"slices"
)

// slowdownBound keeps the shortest jobs from ruling the mean slowdown. It is in seconds.
const slowdownBound = 10

// Result is what became of a trace's jobs. Times are seconds.
type Result struct {
	Name string `json:"name"`
	// Jobs have ended. Skipped ones could not be used or were refused, and the others never started.
	Jobs         int `json:"jobs"`
	Skipped      int `json:"skipped"`
	NeverStarted int `json:"never_started"`

	MeanWait   float64 `json:"mean_wait"`
	MedianWait int64   `json:"median_wait"`
	P95Wait    int64   `json:"p95_wait"`
	MaxWait    int64   `json:"max_wait"`
	// A job's bounded slowdown is its wait and run time over its run time, or over 10 s if that is longer. It is at least 1.
	MeanBoundedSlowdown float64 `json:"mean_bounded_slowdown"`
	MaxBoundedSlowdown  float64 `json:"max_bounded_slowdown"`
	// Utilisation is from 0 to 1, over the Makespan from the first arrival to the last end.
	Makespan       int64   `json:"makespan"`
	Utilisation    float64 `json:"utilisation"`
	GPUUtilisation float64 `json:"gpu_utilisation"`

	// Interruptions are runs that a fault or preemption ended. Their work is lost, and counts among CPUHours too.
	Interruptions int     `json:"interruptions"`
	LostCPUHours  float64 `json:"lost_cpu_hours"`
	CPUHours      float64 `json:"cpu_hours"`
	// Shares are by account, the largest first.
	Shares []Share `json:"shares"`
	// Hours has an entry for each hour of the makespan.
	Hours []Hour `json:"-"`
}

// Share is what one account's jobs got.
type Share struct {
	Account  string  `json:"account"`
	Jobs     int     `json:"jobs"`
	CPUHours float64 `json:"cpu_hours"`
	// Part is of all CPU-hours.
	Part     float64 `json:"part"`
	MeanWait float64 `json:"mean_wait"`
}

// Hour has the means of one: the part of the CPUs that were busy, and the jobs that waited.
type Hour struct{ Busy, Waiting float64 }

type tally struct {
	result     Result
	first      int64
	cpus, gpus int
	gpuHours   float64
	waits      []int64
	shares     map[string]*Share
	// waiting is how many jobs have waited since sampled.
	sampled, waiting int64
}

func newTally(name string, first int64, cpus, gpus int) *tally {
	return &tally{result: Result{Name: name}, first: first, sampled: first, cpus: cpus, gpus: gpus, shares: map[string]*Share{}}
}

// spread calls add with the part of each hour that a span covers.
func (t *tally) spread(from, until int64, add func(h *Hour, part float64)) {
	for from, until = from-t.first, until-t.first; from < until; {
		hour := from / 3600
		end := min(until, (hour+1)*3600)
		if more := int(hour) + 1 - len(t.result.Hours); more > 0 {
			t.result.Hours = append(t.result.Hours, make([]Hour, more)...)
		}
		add(&t.result.Hours[hour], float64(end-from)/3600)
		from = end
	}
}

func (t *tally) sample(now, waiting int64) {
	t.spread(t.sampled, now, func(h *Hour, part float64) { h.Waiting += part * float64(t.waiting) })
	t.sampled, t.waiting = now, waiting
}

func (t *tally) share(account string) *Share {
	if t.shares[account] == nil {
		t.shares[account] = &Share{Account: account}
	}
	return t.shares[account]
}

func (t *tally) use(p *progress, from, until int64) {
	hours := float64(until-from) / 3600
	t.result.CPUHours, t.gpuHours = t.result.CPUHours+hours*float64(p.cpus), t.gpuHours+hours*float64(p.gpus)
	t.share(p.Account).CPUHours += hours * float64(p.cpus)
	t.spread(from, until, func(h *Hour, part float64) { h.Busy += part * float64(p.cpus) / float64(t.cpus) })
}

func (t *tally) lose(p *progress) {
	t.result.Interruptions++
	t.result.LostCPUHours += float64(p.Run-p.left) * float64(p.cpus) / 3600
}

// end counts as a job's wait all of its time but the run that ended it.
func (t *tally) end(p *progress, now int64) {
	if p.left > 0 {
		t.lose(p)
	}
	r, ran := &t.result, p.Run-p.left
	wait := now - p.submitted - ran
	slowdown := max(1, float64(wait+ran)/float64(max(ran, slowdownBound)))
	r.Jobs, r.Makespan, t.waits = r.Jobs+1, now-t.first, append(t.waits, wait)
	r.MeanWait, r.MeanBoundedSlowdown, r.MaxBoundedSlowdown = r.MeanWait+float64(wait), r.MeanBoundedSlowdown+slowdown, max(r.MaxBoundedSlowdown, slowdown)
	share := t.share(p.Account)
	share.Jobs, share.MeanWait = share.Jobs+1, share.MeanWait+float64(wait)
}

// finish turns the sums into means.
func (t *tally) finish(neverStarted int) *Result {
	r := &t.result
	if r.NeverStarted, r.Shares = neverStarted, []Share{}; r.Jobs == 0 {
		return r
	}
	slices.Sort(t.waits)
	r.MeanWait, r.MeanBoundedSlowdown = r.MeanWait/float64(r.Jobs), r.MeanBoundedSlowdown/float64(r.Jobs)
	r.MedianWait, r.P95Wait, r.MaxWait = t.waits[r.Jobs/2], t.waits[r.Jobs*95/100], t.waits[r.Jobs-1]
	hours := float64(max(r.Makespan, 1)) / 3600
	r.Utilisation, r.GPUUtilisation = r.CPUHours/hours/float64(t.cpus), t.gpuHours/hours/float64(max(t.gpus, 1))
	for _, share := range t.shares {
		if share.MeanWait /= float64(max(share.Jobs, 1)); share.CPUHours > 0 {
			share.Part = share.CPUHours / r.CPUHours
		}
		r.Shares = append(r.Shares, *share)
	}
	slices.SortFunc(r.Shares, func(a, b Share) int {
		return cmp.Or(cmp.Compare(b.CPUHours, a.CPUHours), cmp.Compare(a.Account, b.Account))
	})
	return r
}
