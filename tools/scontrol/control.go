package scontrol

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// control serves hold, uhold, release, suspend and resume.
func control(what api.Action) action {
	return func(s *session, ctx context.Context, args []string) error {
		var lists, names []string
		for _, arg := range args {
			key, name, _ := strings.Cut(arg, "=")
			if key != arg && (strings.EqualFold(key, "JobName") || strings.EqualFold(key, "Name")) {
				names = append(names, name)
			} else {
				lists = append(lists, arg)
			}
		}
		s.control(ctx, what, s.byID(lists, api.JobFilter{}))
		if len(names) > 0 {
			s.control(ctx, what, []api.JobFilter{{Names: names}})
		}
		return nil
	}
}

// top lifts the jobs one at a time, from the last, so that they end up in the order given.
func (s *session) top(ctx context.Context, args []string) error {
	var filters []api.JobFilter
	for _, filter := range s.byID(args, api.JobFilter{}) {
		for _, id := range filter.IDs {
			filters = append(filters, api.JobFilter{IDs: []api.Value{id}})
		}
	}
	slices.Reverse(filters)
	s.control(ctx, api.Top, filters)
	return nil
}

func requeue(what api.Action) action {
	return func(s *session, ctx context.Context, args []string) error {
		var (
			filter api.JobFilter
			lists  []string
		)
		for _, arg := range args {
			switch {
			case keyword{"incomplete", 3}.matches(arg):
				filter.States = []api.JobState{api.Running, api.Suspended}
			case strings.HasPrefix(strings.ToLower(arg), "state="):
				return errLacking(string(what) + " " + arg)
			default:
				lists = append(lists, arg)
			}
		}
		if len(lists) == 0 {
			return cli.Failf("too few arguments for keyword:%s", what)
		}
		// A job that requeues itself gets SIGTERM about as soon as scontrol gets the answer, and
		// submitit gives the job up if scontrol dies of it. SIGKILL still follows after KillWait.
		if s.env.Getenv("SLURM_JOB_ID") != "" {
			signal.Ignore(syscall.SIGTERM)
		}
		s.control(ctx, what, s.byID(lists, filter))
		return nil
	}
}

func (s *session) control(ctx context.Context, what api.Action, filters []api.JobFilter) {
	s.change(ctx, filters, func(conn *client.Client, filter api.JobFilter) (*api.ChangeReply, error) {
		return conn.Control(ctx, api.ControlRequest{Action: what, Filter: filter})
	})
}

// byID narrows base to the jobs in the lists, with as many filters as the limit on a request
// calls for. It reports the items that are not job ids.
func (s *session) byID(lists []string, base api.JobFilter) []api.JobFilter {
	var ids []api.Value
	for _, list := range lists {
		if key, value, found := strings.Cut(list, "="); found && keyJobID.matches(key) {
			list = value
		}
		items := jobref.SplitList(list)
		if len(items) == 0 {
			s.refuse("", api.ErrInvalidJobID, "")
		}
		for _, item := range items {
			if ref, err := jobref.Parse(item); err != nil || ref.Step != "" {
				s.refuse("", api.ErrInvalidJobID, " for job "+item)
			} else {
				ids = append(ids, api.Value(item))
			}
		}
	}
	var filters []api.JobFilter
	for chunk := range slices.Chunk(ids, api.MaxJobsPerRequest) {
		base.IDs = chunk
		filters = append(filters, base)
	}
	return filters
}

// change sends a request for each filter, reports the jobs that failed, and counts those that changed.
func (s *session) change(ctx context.Context, filters []api.JobFilter, send func(*client.Client, api.JobFilter) (*api.ChangeReply, error)) (changed int) {
	for _, filter := range filters {
		var reply *api.ChangeReply
		if !s.ask(ctx, labelUpdate, func(conn *client.Client) (err error) {
			reply, err = send(conn, filter)
			return err
		}) {
			break
		}
		changed += reply.Changed
		for _, failure := range reply.Failures {
			if id := string(failure.JobID); strings.Contains(id, "_") {
				tasks, _, _ := strings.Cut(id, "%")
				s.refuse(strings.NewReplacer("[", "", "]", "").Replace(tasks)+": ", failure.Error, "")
			} else {
				s.refuse("", failure.Error, " for job "+id)
			}
		}
	}
	return changed
}

func (s *session) write(ctx context.Context, args []string) error {
	switch {
	case keyword{"config", 1}.matches(args[0]):
		return errLacking("write config")
	case !keyword{"batch_script", 5}.matches(args[0]):
		return cli.Failf("invalid write argument:%s", args[0])
	case len(args) == 1:
		return cli.Failf("too few arguments for keyword:write")
	}
	id, path := args[1], "slurm-"+args[1]+".sh"
	if len(args) > 2 {
		path = args[2]
	}
	var script string
	if !s.ask(ctx, "job script retrieval failed", func(conn *client.Client) (err error) {
		script, err = conn.Script(ctx, api.Value(id))
		return err
	}) {
		return nil
	}
	if path == "-" {
		fmt.Fprint(s.env.Stdout, script)
		return nil
	}
	if err := os.WriteFile(path, []byte(script), 0o666); err != nil {
		return err
	}
	s.note("batch script for job %s written to %s", id, path)
	return nil
}

// bootPoll is how often wait_job looks at a job whose nodes are being powered up.
const bootPoll = 500 * time.Millisecond

func (s *session) waitJob(ctx context.Context, args []string) error {
	filter := api.JobFilter{IDs: []api.Value{api.Value(args[0])}}
	reply := s.jobs(ctx, filter)
	for reply != nil && slices.ContainsFunc(reply.Jobs, func(job api.Job) bool { return job.State == api.Configuring }) {
		if err := pause.For(ctx, bootPoll); err != nil {
			return err
		}
		reply = s.jobs(ctx, filter)
	}
	switch {
	case reply == nil:
	case len(reply.Jobs) == 0:
		return cli.Failf("scontrol: Problem running job %s", args[0])
	case !slices.ContainsFunc(reply.Jobs, func(job api.Job) bool { return job.State == api.Running || job.State == api.Suspended }):
		return cli.Failf("scontrol: Job %s no longer running", args[0])
	case !s.quiet:
		s.env.Infof("Nodes are ready for job %s", args[0])
	}
	return nil
}
