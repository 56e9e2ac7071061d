package audit

import (
	"strconv"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// KindTakeover is told for the first frame of each term. It is in the frame's header, not among its events.
const KindTakeover = "takeover"

// fact is an event with what the state knows about it.
type fact struct {
	// event is nil for a takeover.
	event events.Event
	frame *events.Entry
	user  string
	nodes []string

	jobID uint64
	// jobs are those that the event concerns. Only a refusal has several.
	jobs []subject
	step *int

	// These are as they were before the frame.
	spec *cluster.Spec
	site *placement.Site
	book *policy.Book
}

// subject is a job, or some tasks of an array.
type subject struct {
	*cluster.Job
	// tasks is nil for a plain job, and for an array as a whole.
	tasks *taskset.Set
}

func (f *fact) kind() string {
	if f.event == nil {
		return KindTakeover
	}
	return f.event.Kind()
}

// Tell folds a frame, and returns those of its events that the filter selects.
func Tell(state *cluster.State, entry *events.Entry, filter *Filter) (told []api.AuditEvent) {
	facts := factsBefore(state, entry)
	state.Apply(entry)
	if !filter.covers(entry.Position) {
		return nil
	}
	for i := range facts {
		if f := &facts[i]; filter.wantsKind(f.kind()) {
			if f.findJobs(state); filter.selects(f) {
				told = append(told, f.tell())
			}
		}
	}
	return told
}

// factsBefore notes what a frame is about to replace.
func factsBefore(state *cluster.State, entry *events.Entry) []fact {
	facts := make([]fact, 0, len(entry.Events)+1)
	if state.Writers[entry.Writer].Term != entry.Term {
		facts = append(facts, fact{frame: entry})
	}
	var splitSpec *cluster.Spec
	for _, event := range entry.Events {
		f := fact{event: event, frame: entry, site: state.Site, book: state.Book(), spec: splitSpec}
		f.readJob()
		f.readCluster()
		f.readSite()
		f.readPolicy()
		if job := state.Job(f.jobID); job != nil {
			f.jobs, f.spec = []subject{{Job: job}}, job.Spec
			if job.Run != nil && f.nodes == nil && !job.State.Finished() {
				f.nodes = api.NodeNames(job.Run.Shares)
			}
		}
		if _, isSplit := event.(*events.ArraySplit); isSplit {
			splitSpec = f.spec // The next event is about a record that does not exist yet.
		}
		facts = append(facts, f)
	}
	return facts
}

// readJob takes who, what and where from an event about a job.
func (f *fact) readJob() {
	switch e := f.event.(type) {
	case *events.JobSubmitted:
		f.jobID, f.user = e.Job, e.Owner.User
	case *events.ArraySplit:
		f.jobID = e.Job
	case *events.ArrayThrottled:
		f.jobID, f.user = e.Job, e.By.User
	case *events.JobHeld:
		f.jobID, f.user = e.Job, e.By.User
	case *events.JobReleased:
		f.jobID, f.user = e.Job, e.By.User
	case *events.JobUpdated:
		f.jobID, f.user = e.Job, e.By.User
	case *events.JobAllocated:
		f.jobID, f.nodes = e.Job, api.NodeNames(e.Shares)
	case *events.JobSignalled:
		f.jobID, f.user, f.step = e.Job, e.By.User, e.Step
	case *events.JobStopOrdered:
		f.jobID, f.user = e.Job, e.By.User
	case *events.JobSuspended:
		f.jobID, f.user = e.Job, e.By.User
	case *events.JobResumed:
		f.jobID, f.user = e.Job, e.By.User
	case *events.JobPreempted:
		f.jobID = e.Job
	case *events.JobFinished:
		f.jobID, f.user = e.Job, e.By.User
	case *events.JobRequeued:
		f.jobID, f.user = e.Job, e.By.User
	case *events.RunStarted:
		f.readRun(e.Run)
	case *events.RunEnded:
		f.readRun(e.Run)
	case *events.ClientLost:
		f.readRun(e.Of)
	case *events.StepStopOrdered:
		f.user = e.By.User
		f.readRun(e.Step)
	case *events.StepCreated:
		f.readRun(e.Step, api.NodeNames(e.Shares)...)
	case *events.StepStarted:
		f.readRun(e.Step, e.Node)
	case *events.StepEnded:
		f.readRun(e.Step, e.Node)
	case *events.GPUsIdle:
		f.readRun(e.Run)
	}
}

func (f *fact) readRun(id nodeapi.RunID, nodes ...string) {
	f.jobID, f.nodes = id.Job, nodes
	if number, isStep := id.Step(); isStep {
		f.step = &number
	}
}

// readCluster is readJob for events about nodes, the configuration and requests.
func (f *fact) readCluster() {
	switch e := f.event.(type) {
	case *events.RequestAnswered:
		f.user = e.Request.User
	case *events.NodeRegistered:
		f.nodes = []string{e.Node}
	case *events.NodeFaulted:
		f.nodes = []string{e.Node}
	case *events.GPUFailed:
		f.nodes = []string{e.Node}
	case *events.GPURepartitioned:
		f.nodes = []string{e.Node}
	case *events.NodeLost:
		f.nodes = []string{e.Node}
	case *events.NodesOrdered:
		f.user, f.nodes = e.By.User, e.Nodes
	case *events.NodesRedefined:
		f.user = e.By.User
		for i := range e.Nodes {
			f.nodes = append(f.nodes, e.Nodes[i].Name)
		}
	case *events.Configured:
		f.user = e.By.User
	case *events.PartitionDefined:
		f.user = e.By.User
	case *events.PartitionDeleted:
		f.user = e.By.User
	case *events.RequestRefused:
		f.user = e.User
	case *events.LoginFailed:
		f.user = e.Claimed
	case *events.DenialsOmitted:
		f.user = e.User
	}
}

// findJobs looks at the state after the frame, which has the records that the frame made.
func (f *fact) findJobs(state *cluster.State) {
	if job := state.Job(f.jobID); job != nil {
		f.jobs = []subject{{Job: job}}
	}
	switch e := f.event.(type) {
	case *events.RequestRefused:
		f.findNamed(state, e.Jobs...)
	case *events.ArrayThrottled:
		f.jobs = nil
		f.findNamed(state, strconv.FormatUint(e.Job, 10))
	case *events.JobSubmitted:
		if e.Array != nil {
			f.setTasks(e.Array.Tasks)
		}
	case *events.ArraySplit:
		f.setTasks(e.Tasks)
	default:
		if len(f.jobs) > 0 && f.jobs[0].Array != nil {
			f.jobs[0].tasks = f.jobs[0].Indices()
		}
	}
}

func (f *fact) setTasks(list string) {
	if len(f.jobs) > 0 {
		f.jobs[0].tasks, _ = taskset.Parse(list) // Without them, the event concerns the whole array.
	}
}

// findNamed adds the jobs that ids name, as users spell them.
func (f *fact) findNamed(state *cluster.State, ids ...string) {
	for _, id := range ids {
		ref, refErr := jobref.Parse(id)
		selector, err := cluster.NewSelector(api.JobFilter{IDs: []api.Value{api.Value(id)}})
		if refErr != nil || err != nil {
			continue
		}
		for match := range state.Select(selector, 0, state.Now()) {
			found := subject{match.Job, ref.Tasks}
			if found.Array != nil && found.Array.ID != ref.ID {
				found.tasks = found.Indices()
			}
			f.jobs = append(f.jobs, found)
			break
		}
	}
}

// jobName spells the event's job as squeue would.
func (f *fact) jobName() string {
	if len(f.jobs) == 0 {
		return strconv.FormatUint(f.jobID, 10)
	}
	job := f.jobs[0]
	view := api.Job{JobID: job.Family(), Het: job.Het}
	switch {
	case job.tasks == nil:
	case job.tasks.Len() == 1:
		view.Array = &api.ArrayPart{JobID: job.Family(), Task: new(job.tasks.Min())}
	default:
		view.Array = &api.ArrayPart{JobID: job.Family(), Tasks: job.tasks.String()}
	}
	return jobref.Abridge(&view, maxQuotedRunes)
}

// A refused request may name any number of nodes, so they are spelled out only for a filter.
func (f *fact) nodeNames() []string {
	if refused, is := f.event.(*events.RequestRefused); is {
		names, _ := hostlist.Expand(refused.Nodes) // A refused request need not make sense.
		return names
	}
	return f.nodes
}

func (f *fact) nodeList() string {
	if refused, is := f.event.(*events.RequestRefused); is {
		return refused.Nodes
	}
	return hostlist.Fold(f.nodes)
}

func (f *fact) tell() api.AuditEvent {
	told := api.AuditEvent{
		Sequence: f.frame.Seq, Millis: f.frame.Time().UnixMilli(), Kind: f.kind(), Writer: string(f.frame.Writer),
		User: printable(f.user), Nodes: printable(f.nodeList()),
	}
	if f.jobID != 0 || len(f.jobs) > 0 {
		if told.Job = f.jobName(); f.step != nil {
			told.Job += "." + strconv.Itoa(*f.step)
		}
	}
	if len(f.jobs) > 0 {
		told.Owner = printable(f.jobs[0].Owner.User)
	}
	told.Text = oneLine(f.sentence(&told))
	return told
}
