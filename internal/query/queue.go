package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const maxQueueWindow = 1000

// Ranking is the live jobs that match a QueueRequest. Sorting it needs no state, so the fold need not wait for that.
type Ranking struct {
	request *api.QueueRequest
	entries []ranked
	counts  map[api.QueueCount]int
}

type ranked struct {
	key int64
	id  uint64
}

// Rank finds and counts the jobs.
func (v View) Rank(request *api.QueueRequest) (*Ranking, error) {
	selector, err := cluster.NewSelector(request.Filter)
	if err != nil {
		return nil, err
	}
	key := map[string]func(*cluster.Job) int64{
		"id":       func(*cluster.Job) int64 { return 0 },
		"priority": v.State.Priority,
		"start":    func(job *cluster.Job) int64 { return cmp.Or(job.Run, &notRun).StartTime },
		"cpus":     func(job *cluster.Job) int64 { return int64(v.State.View(job).CPUs) },
	}[strings.TrimPrefix(cmp.Or(request.Order, "id"), "-")]
	if key == nil || request.Offset < 0 || request.Limit < 0 || request.Limit > maxQueueWindow {
		return nil, api.Errorf(api.CodeBadRequest, "The queue is ordered by id, priority, cpus or start, and its limit is at most %d", maxQueueWindow)
	}
	selector.Visible = v.seesJob
	r, text := &Ranking{request: request, counts: map[api.QueueCount]int{}}, strings.ToLower(request.Text)
	has := func(field string) bool { return strings.Contains(strings.ToLower(field), text) }
	for match := range v.State.Select(selector, 0, v.Now) {
		if job := match.Job; text == "" || has(job.Spec.Name) || has(job.Owner.User) || has(job.Spec.Account) {
			r.entries = append(r.entries, ranked{key(job), job.ID})
			r.counts[api.QueueCount{Partition: job.Partition(), State: job.Shown()}] += job.Count()
		}
	}
	return r, nil
}

var notRun cluster.Run

// Sort puts the jobs in the request's order. Of equals, the older comes first.
func (r *Ranking) Sort() {
	sign := 1
	if strings.HasPrefix(r.request.Order, "-") {
		sign = -1
	}
	if r.request.Order == "-id" {
		slices.Reverse(r.entries)
		return
	}
	slices.SortFunc(r.entries, func(a, b ranked) int { return cmp.Or(sign*cmp.Compare(a.key, b.key), cmp.Compare(a.id, b.id)) })
}

// Window describes the jobs that were asked for, as they are by now.
func (v View) Window(r *Ranking) *api.QueueReply {
	reply := &api.QueueReply{Time: v.Now, Records: len(r.entries), Counts: []api.QueueCount{}, Jobs: []api.Job{}}
	for count, jobs := range r.counts {
		count.Jobs = jobs
		reply.Counts = append(reply.Counts, count)
	}
	slices.SortFunc(reply.Counts, func(a, b api.QueueCount) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.State, b.State))
	})
	rest := r.entries[min(r.request.Offset, len(r.entries)):]
	explainer, starts := v.State.Explainer(), v.starts()
	for _, entry := range rest[:min(r.request.Limit, len(rest))] {
		if record := v.State.Job(entry.id); record != nil {
			job := v.State.View(record)
			if job.State, job.Shares = record.Shown(), nil; job.State == api.Pending {
				explain(&job, explainer.Reason(record), starts[job.JobID], v.Now)
			}
			job.Spec = api.JobSpec{Name: job.Spec.Name, Account: job.Spec.Account, Partitions: job.Spec.Partitions, TimeLimit: job.Spec.TimeLimit}
			reply.Jobs = append(reply.Jobs, job)
		}
	}
	return reply
}
