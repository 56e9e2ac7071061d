package scancel

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// choose lists the target's unfinished jobs, so that each can be named or asked about, and returns
// those to act on.
func (c *canceller) choose(ctx context.Context, t target) ([]api.Value, error) {
	reply, err := c.conn.Jobs(ctx, api.JobsRequest{Filter: c.request(t).Filter})
	if err != nil {
		return nil, err
	}
	for _, id := range reply.Unknown {
		c.report(t.step, api.JobFailure{JobID: id, Error: api.ErrInvalidJobID})
	}
	var (
		chosen  []api.Value
		matched bool
	)
	for i := range reply.Jobs {
		job := &reply.Jobs[i]
		if job.State.Finished() {
			continue
		}
		matched = true
		if !c.interactive || c.confirm(job) {
			chosen = append(chosen, api.Value(jobref.Format(job)))
		}
	}
	if !matched {
		c.reportNoMatch()
	}
	return chosen, nil
}

// confirm asks until it hears yes or no. The end of the input is a no.
func (c *canceller) confirm(job *api.Job) bool {
	for {
		fmt.Fprintf(c.env.Stdout, "Cancel job_id=%s name=%s partition=%s [y/n]? ", jobref.Format(job), job.Spec.Name, job.Partition)
		if c.env.Stdout.Flush() != nil || !c.answers.Scan() {
			return false
		}
		switch answer := strings.ToLower(strings.TrimSpace(c.answers.Text())); {
		case strings.HasPrefix(answer, "y"):
			return true
		case strings.HasPrefix(answer, "n"):
			return false
		}
	}
}
