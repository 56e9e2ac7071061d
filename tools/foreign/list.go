package foreign

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// listing is a call of qstat or bjobs.
type listing struct {
	filter                   api.JobFilter
	user                     string
	finished, full, headless bool
	only                     []stage
}

func lister(name, summary string, table func(*listing) getopt.Table, write func(*listing, *cli.Env, []api.Job)) *cli.Command {
	options := func(l *listing) getopt.Table {
		return slices.Concat(table(l), getopt.Table{
			{Short: 'u', Arg: "user", Help: "only this user's jobs; all or * is everybody's", Set: getopt.String(&l.user)},
			{Short: 'w', Help: "show whole values, as always"},
		}, cli.HelpOptions('h'))
	}
	return &cli.Command{
		Name: name, Summary: summary, Usage: []string{"[options] [job...]"}, Options: func() getopt.Table { return options(new(listing)) },
		Run: func(ctx context.Context, env *cli.Env) error {
			var l listing
			// LSF's is the one long option with one dash.
			if i := slices.Index(env.Args, "-noheader"); i >= 0 {
				env.Args[i] = "--noheader"
			}
			operands, err := env.Parse(options(&l))
			if err != nil {
				return err
			}
			jobs, err := l.fetch(ctx, env, operands, name == "bjobs" || isGrid(env))
			if err == nil {
				write(&l, env, jobs)
			}
			return err
		},
	}
}

func (l *listing) fetch(ctx context.Context, env *cli.Env, operands []string, ownByDefault bool) (jobs []api.Job, err error) {
	if l.filter.IDs, err = jobIDs(operands); err != nil {
		return nil, err
	}
	if l.user != "" && l.user != "all" && l.user != "*" {
		l.filter.Users = strings.Split(l.user, ",")
	}
	if jobs, err = listJobs(ctx, env, l.filter, ownByDefault && l.user == "" && len(operands) == 0); err != nil {
		return nil, err
	}
	if !l.finished && (len(operands) == 0 || env.Name == "qstat") {
		jobs = unfinished(jobs)
	}
	if len(operands) > 0 && len(jobs) == 0 {
		return nil, fmt.Errorf("job %s is not found, or has finished", operands[0])
	}
	return slices.DeleteFunc(jobs, func(job api.Job) bool { return len(l.only) > 0 && !slices.Contains(l.only, stageOf(&job)) }), nil
}

// Qstat describes qstat.
func Qstat() *cli.Command {
	return lister("qstat", "List jobs as PBS Pro does or, with "+dialectVariable+"=ge, as Grid Engine does.", func(l *listing) getopt.Table {
		return getopt.Table{
			{Short: 'f', Help: "show each job's attributes", Set: getopt.Flag(&l.full)},
			{Short: 'j', Help: "the same", Set: getopt.Flag(&l.full)},
			{Short: 't', Help: "show the tasks of arrays, as always"},
			{Short: 'x', Help: "also the jobs that finished within MinJobAge", Set: getopt.Flag(&l.finished)},
		}
	}, func(l *listing, env *cli.Env, jobs []api.Job) {
		for i := range jobs {
			switch {
			case l.full:
				writeAttributes(env.Stdout, &jobs[i])
			case isGrid(env):
				writeGridRow(env.Stdout, &jobs[i], i == 0)
			default:
				writePBSRow(env.Stdout, &jobs[i], i == 0)
			}
		}
	})
}

func pbsID(job *api.Job) string { return fmt.Sprint(family(job), bracketed(job), server) }

func pbsState(job *api.Job) string { return string("QHRSEFF"[stageOf(job)]) }

func elapsed(job *api.Job) string { return timespec.Clock(describe.RunTime(job, time.Now().Unix())) }

func writePBSRow(w io.Writer, job *api.Job, first bool) {
	const format = "%-17s %-16s %-17s %8s %s %s\n"
	if first {
		fmt.Fprintf(w, format, "Job id", "Name", "User", "Time Use", "S", "Queue")
		fmt.Fprintf(w, format, strings.Repeat("-", 16), strings.Repeat("-", 16), strings.Repeat("-", 16), "--------", "-", "-----")
	}
	fmt.Fprintf(w, format, pbsID(job), job.Spec.Name, job.Owner.User, elapsed(job), pbsState(job), job.Partition)
}

func writeAttributes(w io.Writer, job *api.Job) {
	attributes := [][2]any{
		{"Job_Name", job.Spec.Name}, {"Job_Owner", job.Owner.User + "@" + job.Spec.SubmitHost}, {"job_state", pbsState(job)}, {"queue", job.Partition},
		{"Account_Name", job.Spec.Account}, {"exec_host", job.NodeList}, {"Resource_List.ncpus", job.CPUs}, {"Resource_List.nodect", job.Nodes},
		{"resources_used.walltime", elapsed(job)}, {"comment", job.Reason},
	}
	if job.Spec.TimeLimit > 0 {
		attributes = append(attributes, [2]any{"Resource_List.walltime", timespec.Clock(int64(job.Spec.TimeLimit) * 60)})
	}
	if stageOf(job) >= done {
		const signalled = 256
		attributes = append(attributes, [2]any{"Exit_status", cmp.Or(job.Exit.Code, min(job.Exit.Signal, 1)*signalled+job.Exit.Signal)})
	}
	fmt.Fprintln(w, "Job Id:", pbsID(job))
	for _, a := range attributes {
		if a[1] != "" {
			fmt.Fprintf(w, "    %s = %v\n", a[0], a[1])
		}
	}
	fmt.Fprintln(w)
}

func writeGridRow(w io.Writer, job *api.Job, first bool) {
	const format = "%7v %-7s %-10s %-12s %-5s %-19s %-30s %5v %s\n"
	if first {
		fmt.Fprintf(w, format, "job-ID", "prior", "name", "user", "state", "submit/start at", "queue", "slots", "ja-task-ID")
		fmt.Fprintln(w, strings.Repeat("-", 113))
	}
	queue, at := "", job.SubmitTime
	if len(job.Shares) > 0 {
		queue, at = job.Partition+"@"+job.Shares[0].Node, job.StartTime
	}
	fmt.Fprintf(w, format, family(job), "0.50000", job.Spec.Name, job.Owner.User, strings.Fields("qw hqw r s dr z z")[stageOf(job)],
		time.Unix(at, 0).Format("01/02/2006 15:04:05"), queue, job.CPUs, tasks(job))
}

// Bjobs describes bjobs.
func Bjobs() *cli.Command {
	return lister("bjobs", "List your jobs as LSF does.", func(l *listing) getopt.Table {
		only := func(stages ...stage) func(string) error {
			return func(string) error { l.only, l.finished = append(l.only, stages...), true; return nil }
		}
		return getopt.Table{
			{Short: 'a', Help: "also the jobs that finished within MinJobAge", Set: getopt.Flag(&l.finished)},
			{Short: 'd', Help: "only those", Set: only(done, failed)},
			{Short: 'p', Help: "only pending jobs", Set: only(queued, held)},
			{Short: 'r', Help: "only running jobs", Set: only(running, ending)},
			{Short: 'J', Arg: "name", Help: "only jobs with this name", Set: func(name string) error { l.filter.Names = []string{name}; return nil }},
			{Short: 'q', Arg: "queue", Help: "only those in this partition", Set: func(name string) error { l.filter.Partitions = []string{name}; return nil }},
			{Long: "noheader", Help: "print no header", Set: getopt.Flag(&l.headless)},
		}
	}, func(l *listing, env *cli.Env, jobs []api.Job) {
		const format = "%-7v %-7s %-5s %-10s %-11s %-11s %-10s %s\n"
		if len(jobs) == 0 {
			env.Stderrf("No unfinished job found")
		} else if !l.headless {
			fmt.Fprintf(env.Stdout, format, "JOBID", "USER", "STAT", "QUEUE", "FROM_HOST", "EXEC_HOST", "JOB_NAME", "SUBMIT_TIME")
		}
		for i := range jobs {
			job := &jobs[i]
			state := strings.Fields("PEND PEND RUN USUSP RUN DONE EXIT")[stageOf(job)]
			if job.State == api.Pending && job.Priority == 0 {
				state = "PSUSP"
			}
			fmt.Fprintf(env.Stdout, format, family(job), job.Owner.User, state, job.Partition, job.Spec.SubmitHost, job.NodeList,
				job.Spec.Name+bracketed(job), time.Unix(job.SubmitTime, 0).Format("Jan _2 15:04"))
		}
	})
}
