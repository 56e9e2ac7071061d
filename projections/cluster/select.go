package cluster

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Selector is a parsed api.JobFilter.
type Selector struct {
	api.JobFilter
	// AnyCase ignores the letter case of names, accounts and QOS.
	AnyCase bool
	// Visible, if set, makes the other jobs seem not to exist.
	Visible func(*Job) bool
	refs    []jobref.Ref
	nodes   map[string]bool
}

// NewSelector parses a filter.
func NewSelector(filter api.JobFilter) (*Selector, error) {
	if values := filterValues(&filter); values > maxFilterValues {
		return nil, api.Errorf(api.CodeTooLarge, "a filter may have at most %d values besides job ids", maxFilterValues)
	}
	refs, err := jobref.ParseAll(filter.IDs)
	if err != nil {
		return nil, err
	}
	selector := &Selector{JobFilter: filter, refs: refs}
	if err := checkSteps(filter.IDs, selector.refs); err != nil {
		return nil, err
	}
	if filter.Nodes != "" {
		names, err := hostlist.Expand(filter.Nodes)
		if err != nil {
			return nil, api.ErrInvalidNode.WithDetail("%v", err)
		}
		selector.nodes = map[string]bool{}
		for _, name := range names {
			selector.nodes[name] = true
		}
	}
	return selector, nil
}

// checkSteps refuses ids that differ only in their steps. A job is matched once, so all but the first would be lost.
func checkSteps(ids []api.Value, refs []jobref.Ref) error {
	if !slices.ContainsFunc(refs, func(ref jobref.Ref) bool { return ref.Step != "" }) {
		return nil
	}
	steps := map[string]string{}
	for i, ref := range refs {
		job, _, _ := strings.Cut(string(ids[i]), ".")
		if step, named := steps[job]; named && step != ref.Step {
			return api.Errorf(api.CodeBadRequest, "a request may name job %.40s or one of its steps, and no more", job)
		}
		steps[job] = ref.Step
	}
	return nil
}

// maxFilterValues bounds the comparisons made for each job.
const maxFilterValues = 1000

func filterValues(f *api.JobFilter) int {
	return len(f.Users) + len(f.States) + len(f.Partitions) + len(f.Names) + len(f.Accounts) + len(f.QOS) +
		len(f.WCKeys) + len(f.Licenses) + len(f.Reservations)
}

// Empty reports whether the selector takes every job.
func (f *Selector) Empty() bool {
	return len(f.refs) == 0 && f.nodes == nil && filterValues(&f.JobFilter) == 0
}

func (f *Selector) matches(job *Job) bool {
	spec := job.Spec
	return f.sees(job) && allows(f.States, job.Shown()) && allows(f.Users, job.Owner.User) && f.allowsText(f.Names, spec.Name) &&
		f.allowsText(f.Accounts, spec.Account) && f.allowsText(f.QOS, spec.QOS) && allows(f.WCKeys, strings.TrimPrefix(spec.WCKey, "*")) &&
		allows(f.Reservations, spec.Reservation) && f.matchesPartition(job) && f.matchesLicense(job) && f.matchesNode(job)
}

func (f *Selector) sees(job *Job) bool { return f.Visible == nil || f.Visible(job) }

func (f *Selector) allowsText(wanted []string, value string) bool {
	return allows(wanted, value) || f.AnyCase && slices.ContainsFunc(wanted, func(w string) bool { return strings.EqualFold(w, value) })
}

func allows[T comparable](wanted []T, value T) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}

func (f *Selector) matchesPartition(job *Job) bool {
	if job.Run != nil {
		return allows(f.Partitions, job.Run.Partition)
	}
	return slices.ContainsFunc(job.Spec.Partitions, func(name string) bool { return allows(f.Partitions, name) })
}

func (f *Selector) matchesLicense(job *Job) bool {
	return len(f.Licenses) == 0 ||
		slices.ContainsFunc(job.Spec.Licenses, func(license api.License) bool { return allows(f.Licenses, license.Name) })
}

func (f *Selector) matchesNode(job *Job) bool {
	return f.nodes == nil ||
		job.Run != nil && slices.ContainsFunc(job.Run.Shares, func(share api.Share) bool { return f.nodes[share.Node] })
}

// Match is a selected record.
type Match struct {
	Job *Job
	// Tasks is set when only some of the record's tasks were named.
	Tasks *taskset.Set
	// Step is set when one of the job's steps was named.
	Step string
	// Alone means that the job was named by itself, and not as a member of an array or by a filter.
	Alone bool
}

// Select yields the matching records with ids above after, in order of id. It leaves out jobs that
// finished more than MinJobAge before now.
func (s *State) Select(f *Selector, after uint64, now int64) iter.Seq[Match] {
	return func(yield func(Match) bool) {
		offer := func(match Match) bool {
			return match.Job.ID <= after || !f.matches(match.Job) || s.expired(match.Job, now) || yield(match)
		}
		if len(f.refs) == 0 {
			s.jobs.Ascend(after, func(_ uint64, job *Job) bool { return offer(Match{Job: job}) })
			return
		}
		if len(f.refs) == 1 {
			s.named(f.refs[0], after)(offer)
			return
		}
		var matches []Match
		seen := map[jobref.Ref]bool{} // A script may well name a whole array once for each of its tasks.
		for _, ref := range f.refs {
			if !seen[ref] {
				seen[ref], matches = true, slices.AppendSeq(matches, s.named(ref, after))
			}
		}
		slices.Values(merged(matches))(offer)
	}
}

// Unknown lists the selector's ids that name no job.
func (s *State) Unknown(f *Selector, now int64) (unknown []api.Value) {
next:
	for i, ref := range f.refs {
		for match := range s.named(ref, 0) {
			if !s.expired(match.Job, now) && f.sees(match.Job) {
				continue next
			}
		}
		unknown = append(unknown, f.IDs[i])
	}
	return unknown
}

// merged sorts matches and joins those of one record.
func merged(matches []Match) []Match {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Job.ID, b.Job.ID) })
	joined := matches[:0]
	for _, match := range matches {
		if len(joined) == 0 || joined[len(joined)-1].Job != match.Job {
			joined = append(joined, match)
			continue
		}
		last := &joined[len(joined)-1]
		if last.Tasks != nil && match.Tasks != nil {
			last.Tasks.AddAll(match.Tasks)
		}
		if last.Tasks != nil && (match.Tasks == nil || last.Tasks.Len() == last.Job.Count()) {
			last.Tasks = nil
		}
	}
	return joined
}

// named yields the records that one id names, in order of id, starting near after.
func (s *State) named(ref jobref.Ref, after uint64) iter.Seq[Match] {
	return func(yield func(Match) bool) {
		array := s.arrays[ref.ID]
		switch {
		case array == nil:
			for _, job := range s.namedComponents(ref) {
				if job != nil && !yield(Match{Job: job, Step: ref.Step, Alone: true}) {
					return
				}
			}
		case ref.Component != nil:
		case ref.Tasks != nil && ref.Tasks.Len() == 1:
			if job := s.recordOf(array, ref.Tasks.Min()); job != nil {
				match, _ := matchTasks(job, ref)
				match.Alone = true
				yield(match)
			}
		default:
			for job := range s.between(max(array.ID, after), array.ID+uint64(array.Shape.Count)) {
				if match, found := matchTasks(job, ref); found && !yield(match) {
					return
				}
			}
		}
	}
}

// namedComponents is the job that an id names. A heterogeneous job's first id names all of its parts.
func (s *State) namedComponents(ref jobref.Ref) []*Job {
	job := s.Job(ref.ID)
	switch {
	case job == nil || ref.Tasks != nil:
		return nil
	case job.Het == nil || job.Het.Offset > 0:
		if ref.Component != nil {
			return nil
		}
		return []*Job{job}
	case ref.Component == nil:
		return s.Components(job)
	case *ref.Component < job.Het.Size:
		return s.Components(job)[*ref.Component:][:1]
	}
	return nil
}

func matchTasks(job *Job, ref jobref.Ref) (Match, bool) {
	match := Match{Job: job, Step: ref.Step}
	if ref.Tasks == nil || job.Tasks == nil {
		return match, ref.Tasks == nil || ref.Tasks.Contains(job.Task)
	}
	named := job.Tasks.Intersect(ref.Tasks)
	if named.Len() < job.Count() {
		match.Tasks = named
	}
	return match, named.Len() > 0
}

// ViewMatch describes the named part of a record.
func (s *State) ViewMatch(match Match) api.Job {
	view := s.View(match.Job)
	if match.Tasks != nil {
		view.Array.Tasks = match.Tasks.String()
		if match.Tasks.Len() == 1 {
			view.Array.Task, view.Array.Tasks = new(match.Tasks.Min()), ""
		}
	}
	return view
}
