package cluster

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// ReasonDependencyFailed is the reason of a job whose dependencies can never be met.
const ReasonDependencyFailed = "DependencyNeverSatisfied"

const reasonNodesDown = "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"

// ownReason is why a pending job is in no queue, or "" if it is in one.
func (s *State) ownReason(job *Job) string {
	switch {
	case job.Staging != nil && job.Staging.Failure != "":
		return job.Staging.Failure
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
	case !job.stagedIn():
		return job.stagingReason()
	case job.Queued():
		return ""
	}
	if reason := s.reservationReason(job, new(earliest)); reason != "" {
		return reason
	}
	for _, name := range job.Spec.Partitions {
		if partition := s.Site.Partition(name); partition != nil {
			return barrier(job, s.Member(job, name), partition)
		}
	}
	return "PartitionConfig"
}

// Explainer says why jobs wait. It remembers what it works out, so make one for each look at the state.
type Explainer struct {
	state     *State
	heads     map[*Queue]*Job
	obstacles map[shape]string
	fits      map[shape][]api.Share
}

// shape is what decides whether a job could run on a partition's nodes.
type shape struct {
	partition *placement.Partition
	resources api.Resources
	bounds    boundsKey
}

// Explainer returns an Explainer of the state as it is now.
func (s *State) Explainer() *Explainer {
	return &Explainer{state: s, heads: map[*Queue]*Job{}, obstacles: map[shape]string{}, fits: map[shape][]api.Share{}}
}

// Reason is why a pending job waits, in Slurm's words. It is "" for one that is about to start.
func (e *Explainer) Reason(job *Job) string {
	if !job.Queued() {
		return e.state.ownReason(job)
	}
	best := ""
	for place := job.index.places; place != nil; place = place.next {
		reason := e.obstacle(job, place.lane.queue.Partition)
		switch {
		case reason == "" && e.head(place.lane.queue) != job:
			best = "Priority"
		case reason == "" && e.fitNow(job, place.lane.queue.Partition) != nil:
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
		for turn := range e.state.Turns(func(other *Queue) bool { return other != queue }) {
			if breach := turn.Breach(e.state.Now(), nil); breach != nil && breach.ForAll {
				turn.SkipLane()
			} else if breach == nil && e.obstacle(turn.Job, queue.Partition) == "" {
				head = turn.Job
				break
			}
		}
		e.heads[queue] = head
	}
	return head
}

// Bounds are the job's if it started now, with the shortest time limit that it takes.
func (e *Explainer) Bounds(job *Job, partition *placement.Partition) *Bounds {
	return e.state.Bounds(job, partition.Name, e.state.Now(), cmp.Or(job.Spec.TimeMin, job.Spec.TimeLimit))
}

// fitNow is what the job would get if it started now, or nil.
func (e *Explainer) fitNow(job *Job, partition *placement.Partition) []api.Share {
	bounds := e.Bounds(job, partition)
	key := shape{partition, job.Spec.Resources, bounds.key(job)}
	shares, known := e.fits[key]
	if !known {
		shares, _ = Fit(job, partition, func(node int) placement.Free { return bounds.Cut(node, e.state.Free(node), e.state) })
		e.fits[key] = shares
	}
	return shares
}

// Breach is the limit that keeps a job from starting, or nil. What it would really get may pass a
// limit that its request does not, as with whole nodes or GPUs of any type.
func (e *Explainer) Breach(job *Job, partition *placement.Partition) *policy.Breach {
	member, now := e.state.Member(job, partition.Name), e.state.Now()
	if !member.Limited() {
		return nil
	}
	if breach := member.CheckStart(LeastDemand(job, member, partition), now, nil); breach != nil {
		return breach
	}
	if shares := e.fitNow(job, partition); shares != nil {
		return member.CheckStart(member.Demand(placement.SizeOf(shares), job.Spec.Terms), now, nil)
	}
	return nil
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
	if breach := e.Breach(job, partition); breach != nil {
		return breach.Reason
	}
	if !e.Bounds(job, partition).Licensed(job, e.state) {
		return "Licenses"
	}
	return e.NodeObstacle(job, partition)
}

// NodeObstacle is why a job would not fit a partition even if no other job ran, or "".
func (e *Explainer) NodeObstacle(job *Job, partition *placement.Partition) string {
	bounds := e.Bounds(job, partition)
	key := shape{partition, job.Spec.Resources, bounds.key(job)}
	reason, known := e.obstacles[key]
	if !known {
		reason = e.state.nodeObstacle(job, partition, bounds)
		e.obstacles[key] = reason
	}
	return reason
}

func (s *State) nodeObstacle(job *Job, partition *placement.Partition, bounds *Bounds) string {
	if _, fits := Fit(job, partition, func(node int) placement.Free { return bounds.Cut(node, s.Offered(node), nil) }); fits {
		return ""
	}
	if _, fits := Fit(job, partition, s.Offered); fits {
		return reservedReason(job, partition, bounds)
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

// reservedReason is for a job that only reservations keep from its nodes.
func reservedReason(job *Job, partition *placement.Partition, bounds *Bounds) string {
	switch {
	case slices.ContainsFunc(partition.NodeIndexes, func(node int) bool { r := bounds.Keeping(node); return r != nil && r.Has(api.Maint) }):
		return "ReqNodeNotAvail, Reserved for maintenance"
	case job.Spec.Reservation != "":
		return "Reservation"
	}
	return "ReqNodeNotAvail, May be reserved for other job"
}
