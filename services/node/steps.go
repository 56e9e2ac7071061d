package node

import (
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/layout"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// maxStepSpecBytes bounds what a step keeps in memory, since a job may have api.MaxSteps of them.
const maxStepSpecBytes = 8 << 10

// maxOpenSteps bounds the steps that a node has at once, so that its orders fit in one message.
const maxOpenSteps = 4096

var errBusy = api.Errorf(api.CodeNodesBusy, "Requested nodes are busy")

// Ask is a client's request for a step, or to release an interactive job.
type Ask struct {
	writer.Request
	Create  *api.CreateStepRequest
	Release *api.ReleaseRequest

	// seconds is how long it has waited, and busyAt how many of its jobs' steps had ended when it last did not fit.
	seconds int
	busyAt  *int
}

// CheckStep refuses a request that makes no sense, whatever the state.
func CheckStep(request *api.CreateStepRequest) *api.Error {
	if len(request.Parts) == 0 || len(request.Parts) > api.MaxComponents {
		return api.Errorf(api.CodeBadRequest, "a step has from 1 to %d parts", api.MaxComponents)
	}
	for i := range request.Parts {
		part := &request.Parts[i]
		// The submit line is only for people to read, and a command may be very long.
		part.Spec.SubmitLine = clip(part.Spec.SubmitLine, maxStepSpecBytes/2)
		if part.Spec.Msgsize() > maxStepSpecBytes {
			return api.Errorf(api.CodeTooLarge, "a step's name and options may have at most %d bytes", maxStepSpecBytes/2)
		}
		if slices.ContainsFunc(request.Parts[:i], func(other api.StepPart) bool { return other.JobID == part.JobID }) {
			return api.Errorf(api.CodeBadRequest, "a step has one part in each job, and job %d is named twice", part.JobID)
		}
		if refusal := api.CheckClient(part.Spec.Client); refusal != nil {
			return refusal
		}
	}
	return nil
}

// Serve answers clients' requests, the waiting ones first. A tick is a second that they have waited.
func (c *Core) Serve(state *cluster.State, round *writer.Round, asks []*Ask, tick bool) {
	d := stepDraft{state: state, round: round, jobs: map[*cluster.Job]*holdings{}, open: map[string]int{}}
	c.waiting = slices.DeleteFunc(append(c.waiting, asks...), func(ask *Ask) bool {
		if ask.Release != nil {
			release(state, round, ask)
			return true
		}
		if round.Full() {
			return false
		}
		if tick {
			ask.seconds++
		}
		refusal := d.create(ask)
		if refusal == errBusy && ask.seconds <= min(max(ask.Create.Wait, 1), api.MaxStepWait) {
			return false
		}
		if refusal != nil {
			ask.Refuse(refusal)
		}
		return true
	})
}

// stepDraft is the steps that a round has created so far.
type stepDraft struct {
	state *cluster.State
	round *writer.Round
	jobs  map[*cluster.Job]*holdings
	// open counts the steps of each node that has been looked at.
	open map[string]int
}

func (d *stepDraft) isCrowded(share api.Share) bool {
	if _, counted := d.open[share.Node]; !counted {
		d.open[share.Node] = 0
		if node := d.state.Node(share.Node); node != nil {
			for range node.OpenSteps() {
				d.open[share.Node]++
			}
		}
	}
	return d.open[share.Node] >= maxOpenSteps
}

// holdings is what a job's steps hold of each of its shares, and the next step's number.
type holdings struct {
	used  []api.Share
	place map[string]int
	next  int
}

func (d *stepDraft) holdings(job *cluster.Job) *holdings {
	if known := d.jobs[job]; known != nil {
		return known
	}
	h := &holdings{used: make([]api.Share, len(job.Run.Shares)), place: map[string]int{}, next: job.Run.NextStep()}
	for i, share := range job.Run.Shares {
		h.place[share.Node] = i
	}
	for _, step := range job.Run.OpenSteps() {
		h.add(&step.Spec, step.Shares)
	}
	d.jobs[job] = h
	return h
}

func (h *holdings) add(spec *api.StepSpec, shares []api.Share) {
	for i := 0; i < len(shares) && !spec.Overlap; i++ {
		used := &h.used[h.place[shares[i].Node]]
		if used.CPUs, used.Mem = used.CPUs+shares[i].CPUs, used.Mem+shares[i].Mem; !spec.SharesGres {
			used.Gres = append(used.Gres, shares[i].Gres...)
		}
	}
}

func (d *stepDraft) create(ask *Ask) *api.Error {
	if d.round.Repeat(ask.Request, &api.CreateStepReply{}) {
		return nil
	}
	parts, ended := ask.Create.Parts, 0
	jobs := make([]*cluster.Job, len(parts))
	for i := range parts {
		jobs[i] = d.state.Job(parts[i].JobID)
		if refusal := takesSteps(jobs[i], ask.User); refusal != nil {
			return refusal
		}
		ended += len(jobs[i].Run.Steps) - len(jobs[i].Run.OpenSteps())
	}
	if ask.busyAt != nil && *ask.busyAt == ended {
		return errBusy
	}
	reply := &api.CreateStepReply{}
	for i, job := range jobs {
		held := d.holdings(job)
		shares, refusal := layout.Place(job.Run.Shares, held.used, &parts[i])
		switch {
		case refusal != nil && refusal.Code == api.CodeNodesBusy, slices.ContainsFunc(shares, d.isCrowded):
			ask.busyAt = &ended
			return errBusy
		case refusal != nil:
			return refusal
		case held.next >= api.MaxSteps:
			return api.Errorf(api.CodeTooLarge, "Step limit reached for this job").WithDetail("a job may have %d steps", api.MaxSteps)
		}
		reply.Step, reply.Parts = max(reply.Step, held.next), append(reply.Parts, api.CreatedPart{Run: job.Restarts, Shares: shares})
	}
	for i, job := range jobs {
		held := d.holdings(job)
		held.add(&parts[i].Spec, reply.Parts[i].Shares)
		held.next = reply.Step + 1
		for _, share := range reply.Parts[i].Shares {
			d.open[share.Node]++
		}
		d.round.Add(&events.StepCreated{Step: job.RunID().ForStep(reply.Step), Spec: parts[i].Spec, Shares: reply.Parts[i].Shares})
	}
	d.round.Remember(ask.Request, reply)
	d.round.Answer(ask, reply)
	return nil
}

// takesSteps refuses even an administrator, since a step runs as the job's owner.
func takesSteps(job *cluster.Job, user string) *api.Error {
	switch {
	case job == nil:
		return api.ErrInvalidJobID
	case job.Owner.User != user:
		return api.ErrAccessDenied
	case job.State == api.Pending:
		return api.ErrJobPending
	case job.State == api.Suspended, job.State == api.Running && !job.Run.Ready():
		return errBusy
	case job.State != api.Running || job.Run.End != nil:
		return api.ErrJobFinished
	}
	return nil
}

func release(state *cluster.State, round *writer.Round, ask *Ask) {
	switch job := state.Job(ask.Release.JobID); {
	case job == nil:
		ask.Refuse(api.ErrInvalidJobID)
	case job.Owner.User != ask.User:
		ask.Refuse(api.ErrAccessDenied)
	case job.Spec.Client == "":
		ask.Refuse(api.ErrDisabled.WithDetail("a batch job ends with its script"))
	case job.State == api.Pending:
		round.Add(&events.ClientLost{Of: job.RunID()})
	case state.OpenRun(job.RunID()) != nil:
		exit := ask.Release.Exit
		round.Add(&events.RunEnded{Run: job.RunID(), End: nodeapi.RunEnd{Exit: exit, OutOfMemory: exit.Signal == api.OutOfMemorySignal}})
	}
	round.Answer(ask, &api.Empty{})
}
