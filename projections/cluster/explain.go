package cluster

import (
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// ReasonDependencyFailed is the reason of a job whose dependencies can never be met.
const ReasonDependencyFailed = "DependencyNeverSatisfied"

const reasonNodesDown = "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"

// ownReason is why a pending job is in no queue, or "" if it is in one.
func (s *State) ownReason(job *Job) string {
	switch {
	case job.Hold == events.HeldByUser:
		return "JobHeldUser"
	case job.Hold == events.HeldByAdmin:
		return "JobHeldAdmin"
	case job.Hold == events.HeldAfterRequeue:
		return "job requeued in held state"
	case job.Dependencies() == Failed:
		return ReasonDependencyFailed
	case job.Dependencies() == Unmet:
		return "Dependency"
	case job.EligibleTime > s.Now():
		return "BeginTime"
	case job.Queued():
		return ""
	}
	for _, name := range job.Spec.Partitions {
		if partition := s.Site.Partition(name); partition != nil {
			return partition.Blocks(job.Spec)
		}
	}
	return "PartitionConfig"
}

// Explainer says why jobs wait. It remembers what it works out, so make one for each look at the state.
type Explainer struct {
	state     *State
	heads     map[*Queue]*Job
	obstacles map[shape]string
}

// shape is what decides whether a job could run on a partition's nodes.
type shape struct {
	partition *placement.Partition
	resources api.Resources
}

// Explainer returns an Explainer of the state as it is now.
func (s *State) Explainer() *Explainer {
	return &Explainer{state: s, heads: map[*Queue]*Job{}, obstacles: map[shape]string{}}
}

// Reason is why a pending job waits, in Slurm's words. It is "" for one that is about to start.
func (e *Explainer) Reason(job *Job) string {
	if !job.Queued() {
		return e.state.ownReason(job)
	}
	best := ""
	for _, place := range job.index.places {
		reason := e.obstacle(job, place.queue.Partition)
		switch {
		case reason == "" && e.head(place.queue) != job:
			best = "Priority"
		case reason == "" && e.fitsNow(job, place.queue.Partition):
			return ""
		case reason == "":
			return "Resources"
		case best == "":
			best = reason
		}
	}
	return best
}

// head is the job that the partition's nodes are kept for.
func (e *Explainer) head(queue *Queue) *Job {
	head, known := e.heads[queue]
	if !known {
		queue.entries.Scan(func(turn Queued) bool {
			if e.obstacle(turn.Job, queue.Partition) == "" {
				head = turn.Job
			}
			return head == nil
		})
		e.heads[queue] = head
	}
	return head
}

func (e *Explainer) fitsNow(job *Job, partition *placement.Partition) bool {
	_, fits := Fit(job, partition, e.state.Free)
	return fits
}

// Fit places a job on what is free in a partition.
func Fit(job *Job, partition *placement.Partition, free func(node int) placement.Free) ([]api.Share, bool) {
	request, err := partition.Request(&job.Spec.Resources)
	if err != nil {
		return nil, false
	}
	return request.Fit(free)
}

// obstacle is what holds a queued job back apart from busy nodes. Such a job keeps nobody else waiting.
func (e *Explainer) obstacle(job *Job, partition *placement.Partition) string {
	if job.Array != nil && job.Array.Room() <= 0 {
		return "JobArrayTaskLimit"
	}
	if slices.ContainsFunc(job.Spec.Licenses, func(wanted api.License) bool { return e.state.LicensesFree(wanted.Name) < wanted.Count }) {
		return "Licenses"
	}
	return e.NodeObstacle(job, partition)
}

// NodeObstacle is why a job would not fit a partition even if no other job ran, or "".
func (e *Explainer) NodeObstacle(job *Job, partition *placement.Partition) string {
	key := shape{partition, job.Spec.Resources}
	reason, known := e.obstacles[key]
	if !known {
		reason = e.state.nodeObstacle(job, partition)
		e.obstacles[key] = reason
	}
	return reason
}

func (s *State) nodeObstacle(job *Job, partition *placement.Partition) string {
	if _, fits := Fit(job, partition, s.Offered); fits {
		return ""
	}
	if _, fits := Fit(job, partition, s.Site.Capacity); !fits {
		return "BadConstraints"
	}
	required, _ := hostlist.Expand(job.Spec.Resources.Required) // It fitted, so it is a hostlist.
	required = slices.DeleteFunc(required, func(name string) bool { return s.Node(name).InService() })
	if len(required) == 0 {
		return reasonNodesDown
	}
	return "ReqNodeNotAvail, UnavailableNodes:" + hostlist.Fold(required)
}
