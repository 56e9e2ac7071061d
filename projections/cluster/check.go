package cluster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Check counts everything again from the jobs alone, and reports where the running totals and the
// indexes disagree. It takes time in proportion to the state, and is meant for tests and audits.
func (s *State) Check() error {
	var faults []error
	fault := func(format string, args ...any) { faults = append(faults, fmt.Errorf(format, args...)) }
	var counts api.JobCounts
	nodes, licenses, arrays := make([]placement.Held, len(s.Nodes)), map[string]int{}, map[*Array]*Array{}
	queued, unfinished := 0, 0
	for job := range s.Jobs() {
		if err := s.checkJob(job); err != nil {
			fault("job %d: %w", job.ID, err)
		}
		if arrays[job.Array] == nil {
			arrays[job.Array] = &Array{}
		}
		tasks := arrays[job.Array]
		tasks.records++
		queued += len(job.Partitions())
		switch {
		case job.State == api.Pending:
			counts.Pending, tasks.Pending = counts.Pending+int64(job.Count()), tasks.Pending+job.Count()
			unfinished++
		case job.Active():
			counts.Running, tasks.Active = counts.Running+1, tasks.Active+1
			unfinished++
			s.addUse(job, nodes, licenses)
		}
	}
	if counts.Pending != s.Counts.Pending || counts.Running != s.Counts.Running {
		fault("%d jobs are pending and %d running, but the totals are %+v", counts.Pending, counts.Running, s.Counts)
	}
	if queued != s.QueueLength() || unfinished != s.namesakes.Len() {
		fault("the indexes hold %d turns and %d names, not %d and %d", s.QueueLength(), s.namesakes.Len(), queued, unfinished)
	}
	for array, counted := range arrays {
		if array != nil && (array.Pending != counted.Pending || array.Active != counted.Active || array.records != counted.records ||
			array.Pending+array.Active+array.succeeded.Len()+array.failed.Len() != int(array.Shape.Count)) {
			fault("array %d has lost count of its tasks", array.ID)
		}
	}
	for i, node := range s.Nodes {
		if !nodes[i].Equal(node.Held) {
			fault("node %s: jobs hold %+v, but it counts %+v", node.Name, nodes[i], node.Held)
		}
	}
	for name, used := range s.licensesUsed {
		if used != licenses[name] {
			fault("licence %s: jobs hold %d, but the total is %d", name, licenses[name], used)
		}
	}
	return errors.Join(append(faults, s.checkLedger())...)
}

func (s *State) addUse(job *Job, nodes []placement.Held, licenses map[string]int) {
	for _, share := range job.Run.Shares {
		if i, found := s.Site.NodeIndex(share.Node); found {
			nodes[i] = nodes[i].Plus(s.HeldBy(job, i, share), +1)
		}
	}
	for _, license := range job.Spec.Licenses {
		licenses[license.Name] += license.Count
	}
}

func (s *State) checkJob(job *Job) error {
	var wake earliest
	switch {
	case job.Array != nil && job.ID != job.Array.TaskID(job.Indices().Max()):
		return errors.New("its id is not that of its highest task")
	case job.Active() && job.Run == nil, job.State == api.Pending && job.Run != nil:
		return fmt.Errorf("its run does not match its state, %s", job.State)
	case job.Queued() && (job.State != api.Pending || s.Priority(job) == 0 || job.Dependencies() != Met):
		return errors.New("it is queued, but may not start")
	case job.State == api.Pending && !job.Queued() && s.ownReason(job) == "":
		return errors.New("it may start, but is not queued")
	case s.dutyFor(job, &wake) != job.index.duty:
		return errors.New("it is owed another decision than the index says")
	case slices.ContainsFunc(job.Waits, func(wait Wait) bool { return s.stale(job, wait) }):
		return errors.New("one of its dependencies has not been looked at since it changed")
	}
	return nil
}

// stale judges a copy of a wait, so that nothing changes.
func (s *State) stale(job *Job, wait Wait) bool {
	if wait.Kind == api.Singleton {
		return (wait.Verdict == Met) != s.firstOfName(job)
	}
	return wait.Verdict == Unmet && s.judgeOne(&wait) != Unmet
}
