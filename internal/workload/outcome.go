package workload

import (
	"context"
	"math"
	"slices"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Outcome is how a run's jobs have fared so far. Times are in seconds.
type Outcome struct {
	Run    string               `json:"run"`
	Jobs   int                  `json:"jobs"`
	Users  int                  `json:"users"`
	States map[api.JobState]int `json:"states"`
	// Done says that all have ended.
	Done bool `json:"done"`
	// The waits are from a job's arrival to its start, over those that have started.
	MedianWait  int64 `json:"median_wait"`
	LongestWait int64 `json:"longest_wait"`
	// Makespan is from the submission to the last end, or to now.
	Makespan int64   `json:"makespan"`
	CPUHours float64 `json:"cpu_hours"`
	GPUHours float64 `json:"gpu_hours"`
}

// Report reads a run's outcome from history.
func Report(ctx context.Context, conn *client.Client, run string) (*Outcome, error) {
	o := &Outcome{Run: run, States: map[api.JobState]int{}, Done: true}
	users, first, last := map[string]bool{}, int64(math.MaxInt64), int64(0)
	var waits []int64
	// A period that never ends takes in the jobs that have not arrived yet.
	for page, err := range conn.History(ctx, api.HistoryRequest{Filter: api.JobFilter{Names: []string{run}}, Until: math.MaxUint32}) {
		if err != nil {
			return nil, err
		}
		for i := range page.Records {
			job, ended := &page.Records[i].Job, page.Time
			if o.Jobs++; job.State.Finished() {
				ended = job.EndTime
			}
			o.States[job.State]++
			users[job.Owner.User], o.Done = true, o.Done && job.State.Finished()
			if first, last = min(first, job.SubmitTime), max(last, ended); job.NodeList != "" {
				hours := float64(describe.RunTime(job, page.Time)) / 3600
				o.CPUHours, o.GPUHours = o.CPUHours+hours*float64(job.CPUs), o.GPUHours+hours*float64(gres.Total(job.Gres, api.GPU))
				waits = append(waits, max(job.StartTime-job.EligibleTime, 0))
			}
		}
	}
	if o.Jobs == 0 {
		return nil, api.Errorf(api.CodeInvalidOption, "No job that you may see is named %.100q", run)
	}
	if slices.Sort(waits); len(waits) > 0 {
		o.MedianWait, o.LongestWait = waits[len(waits)/2], waits[len(waits)-1]
	}
	o.Users, o.Makespan = len(users), last-first
	return o, nil
}
