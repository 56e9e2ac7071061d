package srun

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cpubind"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/layout"
	"github.com/sluice-hpc/sluice/internal/multiprog"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// options describe one part of a step: the job that it would need, and what only srun has.
type options struct {
	jobopts.Options
	// typed holds the names of the options on the command line. Others may come from the job's variables.
	typed map[string]bool
	// command is the program and its arguments. With programs, it is that file and arguments for all.
	command  []string
	programs *multiprog.File

	jobID                               string
	immediate                           int
	relative                            *int
	exact, overlap, overcommit          bool
	external, interactive               bool
	distribution, cpuBind, mpi          string
	multiProg, preserveEnv              bool
	export                              string
	input, output, errors, openMode     string
	label, unbuffered, pty              bool
	prolog, epilog                      string
	taskProlog, taskEpilog              string
	forwardInterrupts, quitOnInterrupts bool
	// killOnBadExit and wait are nil where the cluster's default holds.
	killOnBadExit, wait *int
	// terminal is set if --pty has a terminal to lend.
	terminal *stepio.Window
	bcast    broadcastOptions
	// impliedGPUBind stands where --gpu-bind is not given.
	impliedGPUBind string
}

// The options that must be known before the others can be applied.
const (
	optionJobID    = "jobid"
	optionHetGroup = "het-group"
)

func env(names ...string) []string {
	for i := range names {
		names[i] = "SLURM_" + names[i]
	}
	return names
}

func (o *options) table() getopt.Table {
	table := o.Table("SLURM_", slices.Concat(o.placementOptions(), o.taskOptions(), o.streamOptions(), o.endingOptions(), o.bcast.table(), idleOptions()))
	// A job tells its steps its shape in these.
	for name, variables := range map[string][]string{
		"nodes": env("NNODES", "JOB_NUM_NODES"), "ntasks": env("NPROCS", "NTASKS"), "ntasks-per-node": env("NTASKS_PER_NODE"),
		"cpus-per-task": append(env("CPUS_PER_TASK"), "SRUN_CPUS_PER_TASK"), "chdir": env("REMOTE_CWD", "WORKING_DIR"),
		"dependency": env("DEPENDENCY"), "container": {"SRUN_CONTAINER"}, "container-id": {"SRUN_CONTAINER_ID"},
		"tres-per-task": {"SRUN_TRES_PER_TASK"}, "hint": env("HINT"),
		"ntasks-per-core": env("NTASKS_PER_CORE"), "ntasks-per-socket": env("NTASKS_PER_SOCKET"),
	} {
		jobopts.Find(table, name).Env = variables
	}
	for name, help := range map[string]string{
		"ntasks":            "run this many tasks; by default as many as the job asked for, or one on each node",
		"cpus-per-task":     "give each task this many CPUs; on the command line it implies --exact",
		"job-name":          "name the step, and a job of its own",
		"time":              "stop the step, or a job of its own, after M, M:S, H:M:S, D-H, D-H:M or D-H:M:S",
		"exclusive":         "for a step, --exact; for a job of its own, share no node with another job",
		"hint":              "bind tasks to cores (compute_bound, nomultithread), threads (multithread) or sockets (memory_bound)",
		"ntasks-per-core":   "bind tasks to cores",
		"ntasks-per-socket": "bind tasks to sockets",
		"threads-per-core":  "bind tasks to cores if this is 1, and otherwise to threads",
	} {
		jobopts.Find(table, name).Help = help
	}
	return table
}

func (o *options) placementOptions() getopt.Table {
	return getopt.Table{
		{Long: optionJobID, Arg: "id", Env: env("JOBID", "JOB_ID"), Help: "run as a step of this job", Set: getopt.String(&o.jobID)},
		{Long: optionHetGroup, Aliases: []string{"pack-group"}, Arg: "list", Help: "run in these components of a heterogeneous job, such as 0,2-3"},
		{Long: "exact", Env: env("EXACT"), Help: "hold only the CPUs that the tasks ask for, so that other steps can run", Set: getopt.Flag(&o.exact)},
		{Long: "whole", Help: "undo --exact", Set: getopt.Const(&o.exact, false)},
		{Long: "overlap", Env: env("OVERLAP"), Help: "share CPUs and memory with the job's other steps", Set: getopt.Flag(&o.overlap)},
		{Long: "overcommit", Short: 'O', Env: env("OVERCOMMIT"), Help: "allow more tasks than CPUs", Set: getopt.Flag(&o.overcommit)},
		{Long: "relative", Short: 'r', Arg: "index", Help: "start at this one of the job's nodes, counted from 0", Set: optional(&o.relative, "relative")},
		{Long: "distribution", Short: 'm', Arg: "method", Env: env("DISTRIBUTION"), Help: "deal ranks to nodes: block, cyclic, plane=SIZE or arbitrary", Set: getopt.String(&o.distribution)},
		jobopts.Immediate("SLURM_", &o.immediate),
		{Long: "external-launcher", Help: "for mpirun's daemons: overlap, unbound, with all that the job has on each node", Set: getopt.Flag(&o.external)},
		{Long: "interactive", Help: "for salloc's shell: one task on the first node, which leaves the job free for steps", Set: getopt.Flag(&o.interactive)},
		{Long: "test-only", Help: "estimate when a job of this shape would start, and run nothing", Set: getopt.Flag(&o.Request.TestOnly)},
	}
}

func (o *options) taskOptions() getopt.Table {
	return getopt.Table{
		{Long: "multi-prog", Help: "take the command for a file that gives each rank its own", Set: getopt.Flag(&o.multiProg)},
		{Long: "mpi", Arg: "type|list", Env: env("MPI_TYPE"), Help: "choose how MPI's ranks find each other", Set: getopt.String(&o.mpi)},
		{Long: "cpu-bind", Aliases: []string{"cpu_bind"}, Arg: "type", Env: env("CPU_BIND"), Help: "bind tasks: [verbose,]none, threads, cores, sockets, ldoms, map_cpu:LIST or mask_cpu:LIST", Set: o.setCPUBind},
		{Long: "export", Arg: "ALL|NONE|list", Env: append(env("EXPORT_ENV"), "SRUN_EXPORT_ENV"), Help: "choose the variables that the tasks get", Set: getopt.String(&o.export)},
		o.PropagateOption(),
		{Long: "preserve-env", Short: 'E', Help: "leave the job's counts of nodes and tasks in the tasks' variables", Set: getopt.Flag(&o.preserveEnv)},
		{Long: "task-prolog", Arg: "program", Env: env("TASK_PROLOG"), Help: "run this before each task; it may print 'export N=V', 'unset N' and 'print TEXT'", Set: getopt.String(&o.taskProlog)},
		{Long: "task-epilog", Arg: "program", Env: env("TASK_EPILOG"), Help: "run this after each task", Set: getopt.String(&o.taskEpilog)},
		{Long: "prolog", Arg: "program|none", Env: env("PROLOG"), Help: "run this here before the step, with the command as its arguments", Set: getopt.String(&o.prolog)},
		{Long: "epilog", Arg: "program|none", Env: env("EPILOG"), Help: "run this here after the step", Set: getopt.String(&o.epilog)},
	}
}

func (o *options) streamOptions() getopt.Table {
	const mode = "all|none|rank|pattern"
	return getopt.Table{
		{Long: "input", Short: 'i', Arg: mode, Env: env("STDINMODE"), Help: "say which tasks get standard input, or which file they read", Set: getopt.String(&o.input)},
		{Long: "output", Short: 'o', Arg: mode, Env: env("STDOUTMODE"), Help: "say whose output to show, or which file it goes to", Set: getopt.String(&o.output)},
		{Long: "error", Short: 'e', Arg: mode, Env: env("STDERRMODE"), Help: "the same for standard error, which otherwise follows --output", Set: getopt.String(&o.errors)},
		{Long: "open-mode", Arg: "append|truncate", Env: env("OPEN_MODE"), Help: "say what happens to output files that exist", Set: jobopts.OpenMode(&o.openMode)},
		{Long: "label", Short: 'l', Env: env("LABELIO"), Help: "start each line with its task's rank", Set: getopt.Flag(&o.label)},
		{Long: "unbuffered", Short: 'u', Env: env("UNBUFFEREDIO"), Help: "pass output on without waiting for the end of a line", Set: getopt.Flag(&o.unbuffered)},
		{Long: "pty", Help: "give task 0 a terminal, and discard the others' output", Set: getopt.Flag(&o.pty)},
	}
}

func (o *options) endingOptions() getopt.Table {
	return getopt.Table{
		{
			Long: "kill-on-bad-exit", Short: 'K', Arg: "0|1", Optional: true, Env: env("KILL_BAD_EXIT"), Help: "end the step when any task fails",
			Set: func(value string) error { return optional(&o.killOnBadExit, "kill-on-bad-exit")(cmp.Or(value, "1")) },
		},
		{Long: "wait", Short: 'W', Arg: "seconds", Env: env("WAIT"), Help: "kill the other tasks this long after the first has ended; 0 is never", Set: optional(&o.wait, "wait")},
		{Long: "disable-status", Short: 'X', Env: env("DISABLE_STATUS"), Help: "pass the first Ctrl-C on to the tasks", Set: getopt.Flag(&o.forwardInterrupts)},
		{Long: "quit-on-interrupt", Help: "end the step at the first Ctrl-C", Set: getopt.Flag(&o.quitOnInterrupts)},
	}
}

func idleOptions() getopt.Table {
	return getopt.Table{
		{Long: "mem-bind", Arg: "type", Env: env("MEM_BIND"), Ignored: "memory comes from wherever the kernel finds it; see --cpu-bind"},
		{Long: "msg-timeout", Arg: "seconds", Ignored: "srun waits for a node until the cluster gives it up"},
		{Long: "slurmd-debug", Arg: "level", Ignored: "a node's errors always come with the step's output"},
		{Long: "threads", Short: 'T', Arg: "count", Ignored: "all nodes are started together"},
		{Long: "accel-bind", Arg: "type", Refused: "use --gpu-bind=closest"},
		{Long: "no-allocate", Short: 'Z', Refused: "tasks run only within a job"},
		jobopts.X11(),
	}
}

// optional returns a Set for a number that may be 0, or not given.
func optional(field **int, option string) func(string) error {
	return func(value string) error {
		*field = new(int)
		return jobopts.Natural(*field, option)(value)
	}
}

func (o *options) setCPUBind(value string) error {
	o.cpuBind = value
	_, err := cpubind.Parse(value)
	return err
}

// binding is --cpu-bind, with the unit that other options imply if it names none.
func (o *options) binding() string {
	if o.external {
		return string(cpubind.None)
	}
	var implied cpubind.Unit
	switch hint, threads := strings.ToLower(o.StepEnv["SLURM_HINT"]), o.StepEnv["SLURM_THREADS_PER_CORE"]; {
	case strings.Contains(hint, "memory_bound"), o.StepEnv["SLURM_NTASKS_PER_SOCKET"] != "":
		implied = cpubind.Sockets
	case strings.Contains(hint, "nomultithread"), strings.Contains(hint, "compute_bound"), threads == "1", o.StepEnv["SLURM_NTASKS_PER_CORE"] != "":
		implied = cpubind.Cores
	case hint != "", threads != "":
		implied = cpubind.Threads
	}
	if given, _ := cpubind.Parse(o.cpuBind); implied == cpubind.Auto || given.Unit != cpubind.Auto {
		return o.cpuBind
	}
	return strings.TrimPrefix(o.cpuBind+","+string(implied), ",")
}

// method is the distribution, which has been checked.
func (o *options) method() layout.Distribution {
	d, _ := layout.ParseDistribution(o.distribution)
	return d
}

// settleDistribution gives a bare "plane" its size, and checks the result.
func (o *options) settleDistribution(planeSize string) error {
	if strings.EqualFold(o.distribution, string(layout.Plane)) {
		o.distribution += "=" + planeSize
	}
	if _, err := layout.ParseDistribution(o.distribution); err != nil {
		return jobspec.Invalid("distribution")
	}
	return nil
}

// number is an option's value, or else that of the cluster's setting, such as "30 sec".
func number(option *int, setting string) int {
	if option != nil {
		return *option
	}
	digits, _, _ := strings.Cut(setting, " ")
	value, _ := strconv.Atoi(digits)
	return value
}
