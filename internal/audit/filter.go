package audit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxFilterValues bounds the comparisons made for each event.
const maxFilterValues = 1000

// Filter is a parsed api.AuditFilter.
type Filter struct {
	api.AuditFilter
	// Ref is the job. A task of an array must go by its index, so the caller translates a task's own id.
	Ref *jobref.Ref
	// Owner, when set, hides everything but what concerns that user's jobs.
	Owner string
	nodes map[string]bool
}

// Kinds lists all that a filter may name.
func Kinds() []string { return slices.Sorted(slices.Values(append(events.Kinds(), KindTakeover))) }

// NewFilter checks and parses a filter.
func NewFilter(given api.AuditFilter) (*Filter, error) {
	if len(given.Users)+len(given.Kinds) > maxFilterValues {
		return nil, api.Errorf(api.CodeTooLarge, "a filter may have at most %d users and kinds", maxFilterValues)
	}
	known := Kinds()
	for _, kind := range given.Kinds {
		if !slices.Contains(known, kind) {
			return nil, api.Errorf(api.CodeBadRequest, "unknown kind of event %.40q: the kinds are %s", kind, strings.Join(known, ", "))
		}
	}
	filter := &Filter{AuditFilter: given}
	if given.Job != "" {
		ref, err := jobref.Parse(string(given.Job))
		if err != nil {
			return nil, api.ErrInvalidJobID.WithDetail("%v", err)
		}
		filter.Ref = &ref
	}
	if given.Nodes != "" {
		names, err := hostlist.Expand(given.Nodes)
		if err != nil {
			return nil, api.ErrInvalidNode.WithDetail("%v", err)
		}
		filter.nodes = map[string]bool{}
		for _, name := range names {
			filter.nodes[name] = true
		}
	}
	return filter, nil
}

// Before reports whether a position comes before a moment.
func Before(at events.Position, moment api.Moment) bool {
	return at.Seq < moment.Sequence || at.Time().UnixMilli() < moment.Millis
}

// Past reports whether a position comes after a moment.
func Past(at events.Position, moment api.Moment) bool {
	return moment.Sequence != 0 && at.Seq > moment.Sequence || moment.Millis != 0 && at.Time().UnixMilli() > moment.Millis
}

func (f *Filter) covers(at events.Position) bool {
	return (f.Since == nil || !Before(at, *f.Since)) && (f.Until == nil || !Past(at, *f.Until))
}

func (f *Filter) wantsKind(kind string) bool {
	if len(f.Kinds) == 0 {
		// Splits are bookkeeping, and would double the length of an array's story.
		return f.Ref == nil || kind != (*events.ArraySplit)(nil).Kind()
	}
	return slices.Contains(f.Kinds, kind)
}

func (f *Filter) selects(fact *fact) bool {
	if f.nodes != nil && !slices.ContainsFunc(fact.nodeNames(), func(name string) bool { return f.nodes[name] }) {
		return false
	}
	owned := func(job subject) bool { return slices.Contains(f.Users, job.Owner.User) }
	if len(f.Users) > 0 && !slices.Contains(f.Users, fact.user) && !slices.ContainsFunc(fact.jobs, owned) {
		return false
	}
	if f.Ref == nil && f.Owner == "" {
		return true
	}
	return f.namesStep(fact) && slices.ContainsFunc(fact.jobs, func(job subject) bool {
		return (f.Owner == "" || job.Owner.User == f.Owner) && (f.Ref == nil || f.names(job))
	})
}

func (f *Filter) namesStep(fact *fact) bool {
	switch {
	case f.Ref == nil || f.Ref.Step == "":
		return true
	case fact.step != nil:
		return strconv.Itoa(*fact.step) == f.Ref.Step
	}
	_, started := fact.event.(*events.RunStarted)
	_, ended := fact.event.(*events.RunEnded)
	return f.Ref.Step == api.BatchStep && (started || ended)
}

func (f *Filter) names(job subject) bool {
	ref := f.Ref
	if job.Het != nil && job.Het.JobID == ref.ID {
		return ref.Component == nil || *ref.Component == job.Het.Offset
	}
	return job.Family() == ref.ID && (ref.Tasks == nil || job.tasks == nil || ref.Tasks.Intersect(job.tasks).Len() > 0)
}
