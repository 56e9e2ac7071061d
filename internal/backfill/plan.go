// Package backfill plans when and where waiting jobs will start. It is conservative: every job gets
// its slot in order of priority, and a later job goes only where it delays none before it. With
// BackfillReservations only the first few waiting jobs get one, and the rest start now or not at all.
package backfill

import (
	"cmp"
	"math"
	"slices"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxWaitingTasks bounds the future slots of one array, as Slurm's bf_max_job_array_resv does by default.
const maxWaitingTasks = 20

// Input is the cluster at one moment. Times are Unix seconds.
type Input struct {
	Now  int64
	Site *placement.Site
	// Offered is, by node, all that it has for jobs.
	Offered  []placement.Free
	Running  []Running
	Reserved []Reserved
	// Jobs are in order of priority.
	Jobs []Job
}

// Running is a job that holds resources.
type Running struct {
	// End is when its time limit falls, or 0 if it has none.
	End      int64
	Shares   []api.Share
	Licenses []api.License
	// Partition matters where MaxCPUsPerNode is set.
	Partition string
}

// Reserved is what a reservation keeps from other jobs for one period.
type Reserved struct {
	Start int64
	Running
}

// Job is a job that waits only for resources.
type Job struct {
	ID         uint64
	UID        uint32
	Spec       *api.JobSpec
	Partitions []*placement.Partition
	// Count is how many of an array's tasks may start. A plain job may leave it 0.
	Count int
	// Estimate is the seconds to plan with, where that is not its time limit.
	Estimate int64
	// NoReserve gives it a slot only if it can start now.
	NoReserve bool
}

// Slot is a job's place in the plan. One that starts at Input.Now is a proposal to start the job.
type Slot struct {
	Job       uint64
	Partition string
	Start     int64
	// TimeLimit is in minutes, or api.Unlimited. It is below the job's own where TimeMin allows that.
	TimeLimit int
	Shares    []api.Share
}

// Plan returns slots in the order of the jobs. An array may get several, and a job that cannot start
// within the window or before its deadline gets none. Of the site's scheduler settings, a window or a
// limit on jobs that is 0 does not apply.
func Plan(in Input) []Slot {
	conf, p := in.Site.Config.Scheduler, newPlanner(in)
	if p.reservations = conf.BackfillReservations; p.reservations == 0 && !conf.BackfillPredict {
		p.reservations = math.MaxInt
	}
	p.reservations = max(p.reservations, 1)
	var slots []Slot
	jobs := tested(in.Jobs, &conf)
	for ; len(jobs) > 0 && p.reservations > 0; jobs = jobs[1:] {
		slots = p.plan(jobs[0], slots)
	}
	if conf.BackfillPredict {
		slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(a.length(), b.length()) })
	}
	for _, job := range jobs {
		slots = p.plan(job, slots)
	}
	return slots
}

// foresight is how far Foresee looks, whatever the window.
const foresight = 366 * 24 * 3600

// Foresee returns the slot of the last job, once all before it have theirs. It is zero if there is none.
func Foresee(in Input) (last Slot) {
	p := newPlanner(in)
	p.horizon, p.reservations = in.Now+foresight, math.MaxInt
	for _, job := range in.Jobs {
		last = append(p.plan(job, nil), Slot{})[0]
	}
	return last
}

func newPlanner(in Input) *planner {
	p := &planner{calendar: newCalendar(in), horizon: never - 1, searches: map[searchKey]*search{}, floors: map[*placement.Partition][]floor{}}
	if window := in.Site.Config.Scheduler.BackfillWindow; window > 0 {
		p.horizon = in.Now + int64(window)
	}
	return p
}

// tested copies the jobs that the limits on a pass allow.
func tested(all []Job, conf *api.SchedulerConfig) (jobs []Job) {
	ofUser := map[uint32]int{}
	for _, job := range all {
		if ofUser[job.UID]++; conf.BackfillMaxJobUser > 0 && ofUser[job.UID] > conf.BackfillMaxJobUser {
			continue
		}
		if jobs = append(jobs, job); len(jobs) == conf.BackfillMaxJobTest {
			break
		}
	}
	return jobs
}

func (j *Job) length() int64 { return cmp.Or(j.Estimate, seconds(j.Spec.TimeLimit)) }

type planner struct {
	*calendar
	// horizon is the latest start.
	horizon int64
	// reservations is how many more slots may lie ahead.
	reservations int
	searches     map[searchKey]*search
	floors       map[*placement.Partition][]floor
}

// plan books a job's slots and appends them.
func (p *planner) plan(job Job, slots []Slot) []Slot {
	var searches []*search
	for _, part := range job.Partitions {
		if s := p.searchFor(&job, part); s != nil {
			searches = append(searches, s)
		}
	}
	for tasks, waiting := 0, 0; tasks < max(job.Count, 1) && waiting < maxWaitingTasks; tasks++ {
		until := int64(never)
		if job.NoReserve || p.reservations == 0 {
			until = p.now
		}
		slot, ok := soonest(searches, until)
		if !ok {
			break
		}
		slot.Job = job.ID
		if job.Estimate > 0 {
			slot.TimeLimit = job.Spec.TimeLimit
		}
		p.book(slot, cmp.Or(job.Estimate, seconds(slot.TimeLimit)), job.Spec.Licenses)
		slots = append(slots, slot)
		if slot.Start > p.now {
			waiting++
			p.reservations--
		}
	}
	return slots
}

// soonest returns the earliest slot in any partition. The first partition wins a tie.
func soonest(searches []*search, until int64) (best Slot, found bool) {
	for _, s := range searches {
		if slot, ok := s.find(until); ok {
			best, found, until = slot, true, slot.Start-1
		}
	}
	return best, found
}

// searchKey is what makes two jobs alike, apart from their licences.
type searchKey struct {
	part      *placement.Partition
	resources api.Resources
	period    period
}

// searchFor returns nil if the job cannot run in the partition. Jobs that are alike share a search:
// the calendar only fills, so each can go on from where the last one stopped.
func (p *planner) searchFor(job *Job, part *placement.Partition) *search {
	spec := job.Spec
	if part.Blocks(spec) != "" {
		return nil
	}
	key := searchKey{part, spec.Resources, periodOf(spec, part)}
	if job.Estimate > 0 {
		key.period.least, key.period.most = job.Estimate, job.Estimate
	}
	if s := p.searches[key]; s != nil && slices.Equal(s.licenses, spec.Licenses) {
		return s
	}
	request, err := part.Request(&spec.Resources)
	if err != nil {
		return nil
	}
	s := &search{
		calendar: p.calendar,
		period:   key.period,
		part:     part,
		request:  request,
		needs:    request.Needs(),
		licenses: spec.Licenses,
		from:     max(p.now, spec.Begin),
		until:    min(p.horizon, key.period.lastStart(never)),
	}
	for _, need := range s.needs {
		s.from = max(s.from, p.floorOf(part, need, s.period.shortest()))
	}
	p.searches[key] = s
	return s
}
