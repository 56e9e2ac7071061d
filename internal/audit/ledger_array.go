package audit

import (
	"fmt"
	"slices"
	"sort"

	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// array is what the ledger knows of a whole job array.
type array struct {
	id      uint64
	indices *taskset.Set
	// loose is set once tasks may part with no event to say so, as they do under aftercorr. The ledger
	// then holds each event against the one task that its id names.
	loose bool
	// licenses are those of every task, or nil once tasks may differ.
	licenses []api.License
}

func followsTasks(spec *api.JobSpec) bool {
	return slices.ContainsFunc(spec.Dependencies, func(on api.Dependency) bool { return on.Kind == api.AfterCorr })
}

func (a *account) loose() bool { return a.array != nil && a.array.loose }

func (a *array) taskID(index uint32) uint64 {
	if index == a.indices.Max() {
		return a.id
	}
	return a.id + 1 + uint64(a.indices.Rank(index))
}

// update notes a change to some of the tasks. a is nil for a plain job.
func (a *array) update(spec *api.JobSpec) {
	if a == nil {
		return
	}
	if a.loose = a.loose || followsTasks(spec); !slices.Equal(a.licenses, spec.Licenses) {
		a.licenses = nil
	}
}

// looseTask opens the account of a task of a loose array, or returns nil if id names none.
func (l *ledger) looseTask(id uint64) *account {
	next := sort.Search(len(l.arrays), func(i int) bool { return l.arrays[i].id > id })
	if next == 0 {
		return nil
	}
	if array := l.arrays[next-1]; array.loose && id-array.id < uint64(array.indices.Len()) {
		l.jobs[id] = &account{array: array, licenses: array.licenses}
	}
	return l.jobs[id]
}

func (l *ledger) split(job *account, list string) error {
	if job.loose() {
		return nil
	}
	part, err := taskset.Parse(list)
	if err != nil || job.tasks == nil || part.Len() == 0 || part.Intersect(job.tasks).Len() != part.Len() {
		return fmt.Errorf("gives up tasks %.40q, which it does not have", list)
	}
	if part.Len() == job.tasks.Len() {
		return nil
	}
	if part.Contains(job.tasks.Max()) { // The highest task keeps the id.
		part = job.tasks.Without(part)
	}
	job.tasks.RemoveAll(part)
	other := *job
	other.tasks = part
	l.jobs[job.array.taskID(part.Max())] = &other
	return nil
}
