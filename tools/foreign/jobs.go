package foreign

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// jobID reads 12, 12.server, 12[].server, 12[3].server and Grid Engine's 12.3 and 12.1-9:2.
func jobID(text string) (api.Value, bool) {
	text, suffix, _ := strings.Cut(text, ".")
	number, task, _ := strings.Cut(strings.TrimSuffix(text, "]"), "[")
	if suffix != "" && strings.Trim(suffix, "0123456789-:,") == "" {
		task = suffix
	}
	_, err := strconv.ParseUint(number, 10, 64)
	if strings.ContainsAny(task, "-,") {
		task = "[" + task + "]"
	}
	return api.Value(strings.TrimSuffix(number+"_"+task, "_")), err == nil
}

func jobIDs(words []string) (ids []api.Value, err error) {
	for _, word := range words {
		id, ok := jobID(word)
		if !ok {
			return nil, fmt.Errorf("%.40q is not a job's id", word)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func family(job *api.Job) uint64 {
	if job.Array != nil {
		return job.Array.JobID
	}
	return job.JobID
}

// tasks is empty for a plain job.
func tasks(job *api.Job) string {
	switch part := job.Array; {
	case part == nil:
		return ""
	case part.Task != nil:
		return fmt.Sprint(*part.Task)
	default:
		return part.Tasks
	}
}

func bracketed(job *api.Job) string {
	if job.Array == nil {
		return ""
	}
	return "[" + tasks(job) + "]"
}

// listJobs returns those that are still in the queue's memory.
func listJobs(ctx context.Context, env *cli.Env, filter api.JobFilter, own bool) ([]api.Job, error) {
	conn, err := env.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if own {
		filter.Users = []string{conn.User()}
	}
	reply, err := conn.Jobs(ctx, api.JobsRequest{Filter: filter})
	if err != nil {
		return nil, err
	}
	return reply.Jobs, nil
}

// stage is what all three schedulers tell apart.
type stage int

const (
	queued stage = iota
	held
	running
	suspended
	ending
	done
	failed
)

func stageOf(job *api.Job) stage {
	switch {
	case job.State == api.Pending && (job.Priority == 0 || strings.HasPrefix(job.Reason, "Dependency")):
		return held
	case job.State == api.Pending:
		return queued
	case job.State == api.Suspended:
		return suspended
	case job.State == api.Completing || job.State == api.StageOut:
		return ending
	case job.State.Active():
		return running
	case job.State == api.Completed:
		return done
	}
	return failed
}

func unfinished(jobs []api.Job) []api.Job {
	return slices.DeleteFunc(jobs, func(job api.Job) bool { return stageOf(&job) >= done })
}
