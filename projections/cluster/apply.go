package cluster

import (
	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Changes is what one frame did. It is valid until the next Apply.
type Changes struct {
	// Jobs are the records that are new or different, each once. A record that has left memory
	// after MinJobAge is not a change.
	Jobs []*Job
	// Closed are the attempts that a requeue closed or an import brought, as history keeps them.
	Closed []api.Record
	// Steps are those that were created, suspended, resumed or ended. One may be listed several times.
	// Their attempts are among Jobs or Closed.
	Steps []StepChange
	// Transitions are the changes of state, in order.
	Transitions []Transition
	// Nodes are those whose orders may have changed. One may be listed several times.
	Nodes []*Node
	// Reserved says that the site or a reservation has changed, or that one has started or ended.
	Reserved bool
}

// StepChange is a step, and the attempt that it belongs to.
type StepChange struct {
	Attempt nodeapi.RunID
	Step    *Step
}

// Transition is a job entering a state.
type Transition struct {
	Job   *Job
	State api.JobState
}

// Apply folds the next frame. It keeps pointers into events, but none into a JobSubmitted itself.
func (s *State) Apply(entry *events.Entry) *Changes {
	s.changes = Changes{
		Jobs: emptied(s.changes.Jobs), Closed: emptied(s.changes.Closed), Steps: emptied(s.changes.Steps),
		Transitions: emptied(s.changes.Transitions), Nodes: emptied(s.changes.Nodes),
	}
	s.Position = entry.Position
	s.Writers[entry.Writer] = LastFrame{Seq: entry.Seq, Term: entry.Term, Instance: entry.Instance, Serial: entry.Serial}
	for _, event := range entry.Events {
		s.apply(event)
	}
	s.settle()
	return &s.changes
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

func (s *State) apply(event events.Event) {
	switch e := event.(type) {
	case *events.RequestAnswered:
		s.answers.add(answered{e.Request, e.Reply, s.Now()})
	case *events.PayloadsSealed:
		s.PayloadsSealed = max(s.PayloadsSealed, e.Below)
	case *events.Restored:
		s.restored(e)
	case *events.VersionStarted:
		s.Version = max(s.Version, e.Version)

	case *events.JobSubmitted:
		s.submitted(e)
	case *events.ArraySplit:
		s.arraySplit(e)
	case *events.ArrayThrottled:
		s.arrayThrottled(e)
	case *events.JobHeld:
		s.setHold(e.Job, e.Hold)
	case *events.JobReleased:
		s.setHold(e.Job, events.NotHeld)
	case *events.JobUpdated:
		s.updated(e)
	case *events.JobAllocated:
		s.allocated(e)
	case *events.JobSignalled:
		s.signalled(e)
	case *events.JobStopOrdered:
		s.stopOrdered(e)
	case *events.StepStopOrdered:
		s.stepStopOrdered(e.Step, e.Cause, e.By)
	case *events.JobSuspended:
		s.suspended(e)
	case *events.JobResumed:
		s.resume(s.Job(e.Job))
	case *events.JobPreempted:
		s.preempted(e)
	case *events.JobsImported:
		s.imported(e)
	case *events.JobFinished:
		s.finished(e)
	case *events.JobRequeued:
		s.requeued(e)

	case *events.RunStarted:
		s.runStarted(e)
	case *events.RunEnded:
		s.runEnded(e)
	case *events.StepCreated:
		s.stepCreated(e)
	case *events.StepStarted:
		s.stepStarted(e)
	case *events.StepEnded:
		s.stepEnded(e)
	case *events.ClientLost:
		s.clientLost(e)
	case *events.NodeRegistered:
		s.nodeRegistered(e)
	case *events.NodeLost:
		s.nodeLost(e)
	case *events.NodeFaulted:
		s.nodeFaulted(e)
	case *events.GPUFailed:
		s.gpuFailed(e)
	case *events.GPUsIdle:
		s.gpusIdle(e)

	case *events.AccountsChanged:
		s.accountsChanged(e)
	case *events.UsageReset:
		s.usageReset(e)
	case *events.TokensRevoked:
		s.tokensRevoked(e.Revocation)
	case *events.PresetSaved:
		s.replacePreset(e.Preset.Owner, e.Preset.Name, e.Preset)
	case *events.PresetDeleted:
		s.replacePreset(e.Owner, e.Name)

	case *events.Configured:
		s.ConfigDigest = e.Digest
		s.configure(&e.Config)
	case *events.PartitionDefined:
		s.partitionDefined(e)
	case *events.PartitionDeleted:
		s.partitionDeleted(e)
	case *events.ReservationDefined:
		s.reservationDefined(e)
	case *events.ReservationDeleted:
		s.dropReservation(e.Name)
	case *events.NodesRedefined:
		s.nodesRedefined(e)
	case *events.NodesOrdered:
		s.nodesOrdered(e)
	default:
		s.applySite(event)
	}
}

// applySite is apply for the events of events/site.go.
func (s *State) applySite(event events.Event) {
	switch e := event.(type) {
	case *events.ScriptEnded:
		s.scriptEnded(e)
	case *events.StagingBegan:
		s.stagingBegan(e)
	case *events.StagingHurried:
		s.stagingHurried(e)
	case *events.NodesPowered:
		s.nodesPowered(e)
	case *events.PowerProgramEnded:
		s.powerProgramEnded(e)
	case *events.NodesCapped:
		s.nodesCapped(e)
	case *events.NodesCreated:
		s.nodesCreated(e)
	case *events.NodesDeleted:
		s.nodesDeleted(e)
	}
}

// settle works out what follows from a frame's events and from the time that has passed. It waits
// for the end of the frame so that every event meets the records that its writer saw.
func (s *State) settle() {
	if s.hardwareChanged {
		s.install(s.Config(), s.Nodes)
	}
	s.fireTimers()
	s.reindexAll()
	s.passBoundaries()
	s.reindexAll()
	s.purgeFinished()
	if s.Now() >= s.nextRanking() {
		s.rankUsers()
	}
	s.answers.expire(s.Now())
}

func (s *State) reindexAll() {
	for len(s.dirty) > 0 || len(s.awakened) > 0 {
		s.wakeWaiters()
		for i := 0; i < len(s.dirty); i++ { // reindex may add to the list
			s.reindex(s.dirty[i])
		}
		s.dirty = emptied(s.dirty)
	}
}

// touch notes that a job has changed.
func (s *State) touch(job *Job) {
	s.recheck(job)
	s.report(job)
}

// recheck notes that something around a job has changed.
func (s *State) recheck(job *Job) {
	if !job.index.dirty {
		job.index.dirty = true
		s.dirty = append(s.dirty, job)
	}
}

func (s *State) report(job *Job) {
	if job.index.reported != s.Seq {
		job.index.reported = s.Seq
		s.changes.Jobs = append(s.changes.Jobs, job)
	}
}
