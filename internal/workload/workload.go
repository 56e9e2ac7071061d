// Package workload makes test jobs from a description, submits them, and sums up how they fared.
package workload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Prefix starts the name of every run, which is also the name of its jobs.
const Prefix = "gen-"

// RunName tells one run of a description from the others.
func RunName(description string, now time.Time) string {
	return Prefix + cmp.Or(description, "test") + "-" + now.UTC().Format("20060102-150405.000")
}

// Jobs makes a run's jobs for each user, where "" is the caller. They arrive through their begin times,
// so all can be submitted at once and nothing has to stay running.
func Jobs(w *api.Workload, run string, now time.Time) map[string][]api.JobRequest {
	dice := rand.New(rand.NewPCG(w.Seed, 0))
	draw := func(r api.Range) int { return r.Min + dice.IntN(r.Max-r.Min+1) }
	count := func(n int) api.Value { return api.Value(strconv.Itoa(n)) }
	jobs := map[string][]api.JobRequest{}
	for i := range w.Jobs {
		tasks, seconds := draw(w.Tasks), draw(w.Seconds)
		job := api.JobRequest{
			Script: script(tasks, seconds, w.Busy), Name: run, Partition: w.Partition, Account: w.Account, Chdir: "/", Output: "/dev/null",
			Ntasks: tasks, CPUsPerTask: draw(w.CPUs), Time: count(seconds/60 + 2),
		}
		if mem := draw(w.Mem); mem > 0 {
			job.MemPerCPU = count(max(mem/max(job.CPUsPerTask, 1), 1))
		}
		if gpus := draw(w.GPUs); gpus > 0 {
			job.GPUs = count(gpus)
		}
		if delay := draw(api.Range{Max: w.Span}); delay > 0 {
			job.Begin = count(int(now.Unix()) + delay)
		}
		user := ""
		if len(w.Users) > 0 {
			user = w.Users[i%len(w.Users)]
		}
		jobs[user] = append(jobs[user], job)
	}
	return jobs
}

func script(tasks, seconds int, busy bool) string {
	work := fmt.Sprint("sleep ", seconds)
	if busy && seconds > 0 {
		work = fmt.Sprintf(`sh -c 'timeout %d sh -c "while :; do :; done"; test $? = 124'`, seconds)
	}
	if tasks > 1 {
		work = "srun " + work
	}
	return "#!/bin/sh\nexec " + work + "\n"
}

// Receipt says what became of a run's submission.
type Receipt struct {
	Run       string `json:"run"`
	Submitted int    `json:"submitted"`
	// Refused counts the other jobs by the cause.
	Refused map[string]int `json:"refused,omitempty"`
}

// Submit starts a run. as gives a user's client, and is asked for all of them before any job is sent.
// After an error the receipt has what was submitted until then.
func Submit(ctx context.Context, w *api.Workload, description string, as func(user string) (*client.Client, error)) (*Receipt, error) {
	now := time.Now()
	receipt := &Receipt{Run: RunName(description, now), Refused: map[string]int{}}
	if refusal := w.Check(); refusal != nil {
		return receipt, refusal
	}
	jobs, clients := Jobs(w, receipt.Run, now), map[string]*client.Client{}
	for user := range jobs {
		conn, err := as(user)
		if err != nil {
			return receipt, err
		}
		clients[user] = conn
	}
	var failure error
	for _, user := range slices.Sorted(maps.Keys(jobs)) {
		for batch, err := range clients[user].SubmitAll(ctx, slices.Values(jobs[user]), client.Pipeline{}) {
			failure = cmp.Or(failure, err)
			for _, result := range batch.Results {
				if result.Error != nil {
					receipt.Refused[result.Error.Message]++
				} else {
					receipt.Submitted++
				}
			}
		}
		if failure != nil {
			break
		}
	}
	return receipt, failure
}
