package scheduling

import (
	"slices"
	"strconv"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxFailures bounds the failures in one reply, which is kept for retries.
const maxFailures = 1000

// Asked is a request and who made it.
type Asked struct {
	writer.Request
	Who jobspec.Who
	// OwnerGroups has, by user, the groups of those whose jobs an update may change.
	OwnerGroups map[string][]string
}

func (a *Asked) actor() events.Actor { return events.Actor{User: a.Who.User, UID: a.Who.UID} }

// target is one record, or some of its tasks, that a request acts on.
type target struct {
	cluster.Match
	// id is what the record's id will be once the named tasks have been split off.
	id  uint64
	who jobspec.Who
	by  events.Actor
	// manages says that they are an operator, or a coordinator of the job's account.
	manages bool
}

// action decides what a request does to one target. It returns no facts if all is already as asked.
type action func(*draft, target) ([]events.Event, *api.Error)

func facts(list ...events.Event) ([]events.Event, *api.Error) { return list, nil }

// jobRequest applies an action to every job that a filter selects, over as many rounds as it takes.
type jobRequest struct {
	Asked
	selector *cluster.Selector
	act      action

	rights  policy.Rights
	reply   api.ChangeReply
	logged  bool
	cursor  cursor
	idLimit uint64
}

func newJobRequest(asked Asked, filter api.JobFilter, act action) (Request, error) {
	selector, err := cluster.NewSelector(filter)
	if err != nil {
		return nil, err
	}
	if selector.Empty() {
		return nil, api.Errorf(api.CodeBadRequest, "No job identification provided")
	}
	return &jobRequest{Asked: asked, selector: selector, act: act}, nil
}

func (r *jobRequest) decide(d *draft) bool {
	if r.idLimit == 0 {
		if d.round.Repeat(r.Request, &api.ChangeReply{}) {
			return true
		}
		// Jobs that come later are not the request's business.
		r.idLimit, r.rights = d.state.NextJobID(), d.state.Rights(r.Who.User)
		for _, id := range d.state.Unknown(r.selector, d.now.Unix()) {
			r.fail(id, api.ErrInvalidJobID)
		}
	}
	for match := range d.state.Select(r.selector, r.cursor.after, d.now.Unix()) {
		if match.Job.ID >= r.idLimit {
			break
		}
		if r.cursor.passed(match) {
			continue
		}
		if d.decided[match.Job] || d.round.Full() {
			return false
		}
		r.cursor.pass(match)
		r.apply(d, match)
	}
	if r.logged {
		d.round.Remember(r.Request, &r.reply)
	}
	d.round.Answer(r, &r.reply)
	return true
}

func (r *jobRequest) apply(d *draft, match cluster.Match) {
	job := match.Job
	if !r.rights.Oversees(job.Owner.User, job.Spec.Account) {
		if len(r.selector.IDs) == 0 && d.state.Config().Private.Jobs {
			return // A refusal would name the job.
		}
		if len(r.selector.IDs) > 0 && !match.Alone {
			r.fail(api.Value(strconv.FormatUint(job.Family(), 10)), api.ErrAccessDenied)
		} else if match.Alone || !job.State.Finished() && slices.Contains(r.selector.Users, job.Owner.User) {
			r.fail(nameOf(d.state, match), api.ErrAccessDenied)
		}
		return
	}
	t := target{Match: match, id: job.ID, who: r.Who, by: r.actor(), manages: r.rights.Manages(job.Spec.Account)}
	t.who.Admin, t.who.Delegate = r.rights.Operator(), job.Owner.User != r.Who.User && !r.rights.Admin()
	if job.Owner.User != r.Who.User {
		t.who.Groups = r.OwnerGroups[job.Owner.User]
	}
	if match.Tasks != nil {
		t.id = job.Array.TaskID(match.Tasks.Max())
	}
	facts, refusal := r.act(d, t)
	if refusal != nil {
		// Within an array or a filter, there are bound to be jobs that have finished.
		if match.Alone || refusal.Code != api.CodeJobFinished {
			r.fail(nameOf(d.state, match), refusal)
		}
		return
	}
	r.reply.Changed++
	if len(facts) == 0 {
		return
	}
	if match.Tasks != nil {
		d.round.Add(&events.ArraySplit{Job: job.ID, Tasks: match.Tasks.String()})
	}
	d.record(job, facts...)
	r.logged = true
}

func (r *jobRequest) fail(id api.Value, refusal *api.Error) {
	failures := r.reply.Failures
	if len(failures) < maxFailures && (len(failures) == 0 || failures[len(failures)-1].JobID != id) {
		r.reply.Failures = append(r.reply.Failures, api.JobFailure{JobID: id, Error: refusal})
	}
}

func nameOf(state *cluster.State, match cluster.Match) api.Value {
	view := state.ViewMatch(match)
	return api.Value(jobref.Format(&view))
}
