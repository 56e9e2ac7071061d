package submission

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/caller"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/rlimits"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// usualEventBytes is about what a job adds to a frame.
const usualEventBytes = 320

var errTooLarge = api.Errorf(api.CodeTooLarge, "these jobs do not fit in one frame of the log; submit fewer at a time")

// Submission is a request whose jobs have been checked against the configuration.
type Submission struct {
	writer.Request
	jobs          []candidate
	heterogeneous bool
}

// candidate is a job that has either a refusal or the makings of an event.
type candidate struct {
	refusal     *api.Error
	valid       jobspec.Valid
	owner       api.Owner
	notices     []string
	hold        bool
	testOnly    bool
	script, env payloads.Payload
}

// Check validates a request's jobs. It needs only the configuration, so it does not hold up the fold.
func Check(request writer.Request, body *api.SubmitRequest, from Submitter, rules *jobspec.Rules, now time.Time) *Submission {
	jobs := body.Jobs
	submission := &Submission{Request: request, jobs: spareCandidates.get(len(jobs)), heterogeneous: body.Heterogeneous && len(jobs) > 1}
	var script payloads.Payload
	for i := range jobs {
		job, checked := &jobs[i], &submission.jobs[i]
		who, refusal := from.InGroup(string(job.GID))
		if submission.heterogeneous {
			refusal = cmp.Or(refusal, asComponent(job, jobs))
		}
		if refusal == nil {
			checked.valid, refusal = jobspec.Validate(job, who, rules, now)
		}
		checked.refusal, checked.owner, checked.hold, checked.testOnly = refusal, who.Owner, job.Hold, job.TestOnly
		if refusal == nil && !job.TestOnly && job.Client == "" {
			if script.Content != job.Script {
				script = from.Hasher.Script(job.Script)
			}
			checked.script, checked.env = script, from.Hasher.Env(rlimits.Allowed(job.Env, rules.Site.Config))
		}
	}
	return submission
}

// asComponent gives a part of a heterogeneous job what all parts share.
func asComponent(job *api.JobRequest, all []api.JobRequest) *api.Error {
	switch {
	case len(all) > api.MaxComponents:
		return api.Errorf(api.CodeTooLarge, "a heterogeneous job may have at most %d components", api.MaxComponents)
	case job.Array != "":
		return jobspec.ErrArray.WithDetail("a heterogeneous job cannot be an array")
	}
	job.Script, job.Client, job.TestOnly = all[0].Script, all[0].Client, all[0].TestOnly
	return nil
}

// Submitter is who sent a request.
type Submitter struct {
	caller.Account
	Hasher payloads.Hasher
}

// Payloads lists what must be stored before the submissions are decided.
func Payloads(submissions []*Submission) (all []payloads.Payload) {
	for _, submission := range submissions {
		for i := range submission.jobs {
			pair := []payloads.Payload{submission.jobs[i].script, submission.jobs[i].env}
			if len(all) == 0 || !slices.Equal(pair, all[len(all)-len(pair):]) {
				all = append(all, pair...)
			}
		}
	}
	return all
}

// Decide gives jobs their ids, in order, and returns the submissions that must wait for the next round.
func Decide(state *cluster.State, now time.Time, round *writer.Round, submissions []*Submission, stored payloads.Refs) []*Submission {
	d := draft{state: state, now: now, round: round, stored: stored, nextID: state.NextJobID(), charges: policy.Tentative{}}
	var jobs int
	for _, submission := range submissions {
		jobs += len(submission.jobs)
	}
	round.Grow(jobs * usualEventBytes)
	for i, submission := range submissions {
		if round.Full() {
			return submissions[i:]
		}
		if round.Repeat(submission.Request, &api.SubmitReply{}) {
			continue
		}
		if !d.decide(submission) {
			if !round.Empty() {
				return submissions[i:]
			}
			submission.Refuse(errTooLarge)
		}
	}
	return nil
}

// draft is what a round has decided so far.
type draft struct {
	state  *cluster.State
	now    time.Time
	round  *writer.Round
	stored payloads.Refs
	nextID uint64
	// estimates counts the jobs with test_only in the current submission.
	estimates int
	// charges counts the round's jobs against limits.
	charges policy.Tentative
	// event is scratch, since a round encodes what it is given at once.
	event events.JobSubmitted
}

// decide takes a whole submission into the frame, or none of it.
func (d *draft) decide(submission *Submission) bool {
	before, firstID := d.round.Builder, d.nextID
	d.estimates = 0
	charges := d.charges.Clone()
	reply := &api.SubmitReply{Results: make([]api.SubmitResult, len(submission.jobs))}
	for i := range submission.jobs {
		var het *api.HetPart
		if submission.heterogeneous {
			het = &api.HetPart{JobID: firstID, Offset: i, Size: len(submission.jobs)}
		}
		reply.Results[i] = d.admit(&submission.jobs[i], het)
		reply.Results[i].Notices = submission.jobs[i].notices
		if refusal := reply.Results[i].Error; refusal != nil && het != nil {
			d.round.Undo(before, submission.Request)
			d.charges = charges
			d.nextID, reply.Results = firstID, slices.Repeat([]api.SubmitResult{{Error: refusal}}, het.Size)
			break
		}
	}
	if d.nextID != firstID {
		d.round.Remember(submission.Request, reply)
	}
	if d.round.Overflowing() {
		d.round.Undo(before, submission.Request)
		d.nextID, d.charges = firstID, charges
		return false
	}
	d.round.Answer(submission, reply)
	return true
}

func (d *draft) admit(job *candidate, het *api.HetPart) api.SubmitResult {
	if job.refusal != nil {
		return api.SubmitResult{Error: job.refusal}
	}
	for _, dependency := range job.valid.Spec.Dependencies {
		inThisFrame := d.state.NextJobID() <= dependency.JobID && dependency.JobID < d.nextID
		if !inThisFrame && !d.state.CanDependOn(dependency) {
			return api.SubmitResult{Error: jobspec.ErrDependency}
		}
	}
	if job.testOnly {
		if breach := d.state.Admit(job.owner.User, &job.valid.Spec, job.valid.Tasks, d.charges.Clone()); breach != nil {
			return api.SubmitResult{Error: breach.Refusal()}
		}
		estimate, refusal := d.estimate(job)
		return api.SubmitResult{Estimate: estimate, Error: refusal, Warnings: job.valid.Warnings}
	}
	tasks, counts := uint64(max(job.valid.Tasks, 1)), d.state.Counts
	unfinished := uint64(counts.Pending+counts.Running) + d.nextID - d.state.NextJobID()
	if limit := d.state.Config().MaxJobCount; unfinished+tasks > uint64(limit) {
		return api.SubmitResult{Error: api.Errorf(api.CodeTooManyJobs, "Resource temporarily unavailable").
			WithDetail("the cluster may hold %d unfinished jobs (MaxJobCount), and has %d", limit, unfinished)}
	}
	if breach := d.state.Admit(job.owner.User, &job.valid.Spec, int(tasks), d.charges); breach != nil {
		return api.SubmitResult{Error: breach.Refusal()}
	}
	event := &d.event
	*event = events.JobSubmitted{
		Job: d.nextID, Owner: job.owner, Spec: job.valid.Spec, Array: job.valid.Array, Het: het,
		Script: d.stored.Of(job.script), Env: d.stored.Of(job.env),
	}
	if job.hold {
		event.Hold = events.HeldByUser
	}
	d.round.Add(event)
	d.nextID += tasks
	return api.SubmitResult{JobID: event.Job, Warnings: job.valid.Warnings}
}
