package scontrol

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/version"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type action func(s *session, ctx context.Context, args []string) error

// command is a row of the table of commands, or of the things that "show" shows.
type command struct {
	keyword
	// usage spells the arguments, and least and most count them.
	usage       string
	least, most int
	help        string
	// run is nil for a command of Slurm's that Sluice lacks.
	run action
}

const many = math.MaxInt

func lacking(name string, shortest int) command { return command{keyword: keyword{name, shortest}} }

// commands is in the order that settles a short form: the first match wins.
func commands() []command {
	return []command{
		{keyword{"show", 3}, "ENTITY [ID]", 1, many, "describe something; see the entities", (*session).show},
		{keyword{"update", 1}, "KEY=VALUE...", 1, many, "change jobs, nodes, a partition or a reservation; see the keys", (*session).update},
		{keyword{"hold", 4}, "JOBS", 1, many, "keep jobs from starting; only an administrator releases an administrator's hold", control(api.Hold)},
		{keyword{"uhold", 2}, "JOBS", 1, many, "hold jobs so that their owner can release them", control(api.UserHold)},
		{keyword{"release", 3}, "JOBS", 1, many, "let held jobs start", control(api.Release)},
		{keyword{"requeue", 3}, "[incomplete] JOBS", 1, many, "put running or finished jobs back in the queue; incomplete: running ones only", requeue(api.Requeue)},
		{keyword{"requeuehold", 8}, "[incomplete] JOBS", 1, many, "requeue jobs and hold them", requeue(api.RequeueHold)},
		{keyword{"suspend", 2}, "JOBS", 1, many, "freeze running jobs and their clocks, and free their CPUs; for administrators", control(api.Suspend)},
		{keyword{"resume", 3}, "JOBS", 1, many, "let suspended jobs run on; for administrators", control(api.Resume)},
		{keyword{"top", 3}, "JOBS", 1, many, "move jobs ahead of their owner's other pending jobs", (*session).top},
		{keyword{"write", 5}, "batch_script JOB [FILE]", 1, 3, "save a job's script as slurm-JOB.sh or FILE; - is standard output", (*session).write},
		{keyword{"wait_job", 2}, "JOB", 1, 1, "wait while the job's nodes boot, and succeed if they are ready for it", (*session).waitJob},
		{keyword{"completing", 2}, "", 0, 0, "list the jobs whose processes are being stopped", (*session).completing},
		{keyword{"create", 2}, "KEY=NAME [KEY=VALUE...]", 1, many, "add what PartitionName, ReservationName or NodeName names", (*session).create},
		{keyword{"delete", 3}, "KEY=NAME", 1, 2, "remove a partition that has no jobs, a reservation, or dynamic nodes", (*session).delete},
		{keyword{"reconfigure", 3}, "", 0, 0, "read slurm.conf again", (*session).reconfigure},
		{keyword{"token", 3}, "[username=USER] [lifespan=SECONDS]", 0, 2, "print SLURM_JWT=TOKEN, for REST and NATS clients; it lasts 1800 seconds by default", (*session).token},
		{keyword{"ping", 3}, "", 0, 0, "say whether the cluster answers", (*session).ping},
		{keyword{"version", 4}, "", 0, 0, "as --version", locally(func(s *session) { fmt.Fprintln(s.env.Stdout, "slurm", version.Slurm) })},
		{keyword{"help", 2}, "", 0, many, "as --help", locally(func(s *session) { Command().WriteHelp(s.env.Stdout) })},

		{keyword{"all", 2}, "", 0, 0, "as --all, for the commands that follow", locally(func(s *session) { s.all = true })},
		{keyword{"cluster", 2}, "NAME", 1, 1, "as --clusters", (*session).switchCluster},
		{keyword{"details", 1}, "", 0, 0, "as --details", locally(func(s *session) { s.details = true })},
		{keyword{"hide", 2}, "", 0, 0, "as --hide", locally(func(s *session) { s.all = false })},
		{keyword{"oneliner", 1}, "", 0, 0, "as --oneliner", locally(func(s *session) { s.oneLine = true })},
		{keyword{"quiet", 4}, "", 0, 0, "as --quiet", locally(func(s *session) { s.quiet = true })},
		{keyword{"verbose", 4}, "", 0, 0, "as --verbose", locally(func(s *session) { s.quiet, s.verbose = false, true })},
		{keyword{"exit", 2}, "", 0, 0, "stop reading commands", locally(func(s *session) { s.done = true })},
		{keyword{"quit", 4}, "", 0, 0, "the same", locally(func(s *session) { s.done = true })},

		lacking("abort", 5), lacking("cancel_reboot", 3), lacking("errnumstr", 2), lacking("fsdampeningfactor", 3),
		lacking("getaddrs", 4), lacking("listjobs", 5), lacking("listpids", 1), lacking("liststeps", 5), lacking("notify", 1),
		lacking("pidinfo", 3), lacking("power", 2), lacking("reboot", 3), lacking("schedloglevel", 3),
		lacking("setdebug", 4), lacking("setdebugflags", 9), lacking("shutdown", 8), lacking("takeover", 8),
	}
}

func entities() []command {
	return []command{
		{keyword{"jobs", 1}, "[JOB]", 0, 1, "live jobs: all, one, an array, a task such as 41_7, or a part such as 41+1", (*session).showJobs},
		{keyword{"jobid", 4}, "[JOB]", 0, 1, "the same", (*session).showJobs},
		{keyword{"steps", 2}, "[JOB[.STEP]]", 0, 1, "the steps that are running", (*session).showSteps},
		{keyword{"nodes", 1}, "[HOSTLIST]", 0, 1, "nodes, with their state and what is in use", (*session).showNodes},
		{keyword{"partitions", 2}, "[NAME]", 0, 1, "partitions and their limits", (*session).showPartitions},
		{keyword{"partitionname", 10}, "[NAME]", 0, 1, "the same", (*session).showPartitions},
		{keyword{"config", 1}, "", 0, 1, "the configuration in force", (*session).showConfig},
		{keyword{"licenses", 2}, "[NAME]", 0, 1, "licences, and how many are in use", (*session).showLicenses},
		{keyword{"reservations", 1}, "[NAME]", 0, 1, "reservations, with their current or next period", (*session).showReservations},
		{keyword{"reservationname", 12}, "[NAME]", 0, 1, "the same", (*session).showReservations},
		{keyword{"topology", 1}, "[SWITCH|NODE]", 0, 1, "the switches or blocks of topology.conf", (*session).showTopology},
		{keyword{"hostnames", 5}, "[HOSTLIST]", 0, 1, "one name a line; the default is SLURM_JOB_NODELIST", (*session).showHostnames},
		{keyword{"hostlist", 5}, "NAMES|/FILE", 1, 1, "names folded into a hostlist, in the order given", showHostlist(false)},
		{keyword{"hostlistsorted", 9}, "NAMES|/FILE", 1, 1, "the same, sorted", showHostlist(true)},
		{keyword{"aliases", 1}, "[HOST]", 0, 1, "the nodes that a host, by default this one, stands for", (*session).showAliases},
		{keyword{"daemons", 1}, "", 0, 0, "this host's roles: slurmctld for the services, slurmd for an agent", (*session).showDaemons},

		lacking("assoc_mgr", 2), lacking("bbstat", 2), lacking("burstbuffer", 2), lacking("dwstat", 2),
		lacking("federation", 1), lacking("frontend", 2), lacking("slurmd", 2),
	}
}

func locally(do func(*session)) action {
	return func(s *session, _ context.Context, _ []string) error {
		do(s)
		return nil
	}
}

func find(table []command, typed string) *command {
	for i := range table {
		if table[i].matches(typed) {
			return &table[i]
		}
	}
	return nil
}

func (s *session) dispatch(ctx context.Context, typed string, args []string) error {
	found := find(commands(), typed)
	if found == nil {
		return cli.Failf("invalid keyword: %s", typed)
	}
	if found.run == nil {
		return errLacking(found.name)
	}
	return found.call(ctx, s, typed, args)
}

// show takes "ENTITY ID" and "ENTITY=ID".
func (s *session) show(ctx context.Context, args []string) error {
	typed, id, joined := strings.Cut(args[0], "=")
	found := find(entities(), typed)
	if found == nil {
		return cli.Failf("invalid entity:%s for keyword:show ", args[0])
	}
	if found.run == nil {
		return errLacking("show " + found.name)
	}
	if args = args[1:]; joined {
		args = append([]string{id}, args...)
	}
	if s.data.Wanted() {
		found.run = structuredAction(found.name)
	}
	return found.call(ctx, s, "show", args)
}

func (c *command) call(ctx context.Context, s *session, typed string, args []string) error {
	switch {
	case len(args) < c.least:
		return cli.Failf("too few arguments for keyword:%s", typed)
	case len(args) > c.most:
		return cli.Failf("too many arguments for keyword:%s", typed)
	default:
		return c.run(s, ctx, args)
	}
}

func errLacking(what string) error { return fmt.Errorf("%q is not supported", what) }
