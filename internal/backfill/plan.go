// Package backfill plans when and where waiting jobs will start. It is conservative: every job gets
// its slot in order of priority, and a later job goes only where it delays none before it.
package backfill

import (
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
	Offered []placement.Free
	Running []Running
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

// Job is a job that waits only for resources.
type Job struct {
	ID         uint64
	UID        uint32
	Spec       *api.JobSpec
	Partitions []*placement.Partition
	// Count is how many of an array's tasks may start. A plain job may leave it 0.
	Count int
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
	conf := in.Site.Config.Scheduler
	p := planner{calendar: newCalendar(in), horizon: never - 1, searches: map[searchKey]*search{}, floors: map[*placement.Partition][]floor{}}
	if conf.BackfillWindow > 0 {
		p.horizon = in.Now + int64(conf.BackfillWindow)
	}
	var slots []Slot
	tested, testedOf := 0, map[uint32]int{}
	for _, job := range in.Jobs {
		if conf.BackfillMaxJobUser > 0 && testedOf[job.UID] >= conf.BackfillMaxJobUser {
			continue
		}
		testedOf[job.UID]++
		slots = p.plan(job, slots)
		if tested++; tested == conf.BackfillMaxJobTest {
			break
		}
	}
	return slots
}

type planner struct {
	*calendar
	// horizon is the latest start.
	horizon  int64
	searches map[searchKey]*search
	floors   map[*placement.Partition][]floor
}

// plan books a job's slots and appends them.
func (p *planner) plan(job Job, slots []Slot) []Slot {
	var searches []*search
	for _, part := range job.Partitions {
		if s := p.searchFor(job.Spec, part); s != nil {
			searches = append(searches, s)
		}
	}
	for tasks, waiting := 0, 0; tasks < max(job.Count, 1) && waiting < maxWaitingTasks; tasks++ {
		slot, ok := soonest(searches)
		if !ok {
			break
		}
		slot.Job = job.ID
		p.book(slot, job.Spec.Licenses)
		slots = append(slots, slot)
		if slot.Start > p.now {
			waiting++
		}
	}
	return slots
}

// soonest returns the earliest slot in any partition. The first partition wins a tie.
func soonest(searches []*search) (best Slot, found bool) {
	until := int64(never)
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
func (p *planner) searchFor(spec *api.JobSpec, part *placement.Partition) *search {
	if part.Blocks(spec) != "" {
		return nil
	}
	key := searchKey{part, spec.Resources, periodOf(spec, part)}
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
