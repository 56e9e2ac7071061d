package jobopts

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/rlimits"
)

// Table returns a command's own options, and then the common ones that they do not replace, bound to o.
// The variables of those start with prefix, such as "SBATCH_".
func (o *Options) Table(prefix string, own getopt.Table) getopt.Table {
	env := func(name string) []string { return []string{prefix + name} }
	table := slices.Concat(own, o.identityOptions(env), o.resourceOptions(env), o.gresOptions(env), o.timingOptions(env), o.stepOptions(env),
		o.commandOptions(env), ignoredOptions(env), refusedOptions(env), cli.HelpOptions('h'))
	common := slices.DeleteFunc(table[len(own):], func(option getopt.Option) bool {
		return slices.ContainsFunc(own, func(other getopt.Option) bool { return other.Long == option.Long })
	})
	return table[:len(own)+len(common)]
}

func (o *Options) commandOptions(env variable) getopt.Table {
	clusters := cli.ClustersOption(&o.Clusters)
	clusters.Env = slices.Compact(append(clusters.Env, env("CLUSTERS")...))
	return getopt.Table{
		{Long: "uid", Arg: "user", Help: "submit as this user (root only)", Set: o.setUser},
		{Long: "gid", Arg: "group", Help: "run with this one of the user's groups (root only)", Set: o.setGroup},
		clusters,
		{Long: "quiet", Short: 'Q', Help: "print no messages but errors", Set: getopt.Flag(&o.Quiet)},
		{Long: "verbose", Short: 'v', Env: env("DEBUG"), Help: "list the options in force", Set: getopt.Flag(&o.Verbose)},
	}
}

// variable names an option's environment variable.
type variable func(name string) []string

func (o *Options) identityOptions(env variable) getopt.Table {
	req := &o.Request
	return getopt.Table{
		{Long: "job-name", Short: 'J', Arg: "name", Env: env("JOB_NAME"), Help: "name the job", Set: getopt.String(&req.Name)},
		{Long: "comment", Arg: "text", Help: "attach a comment to the job", Set: getopt.String(&req.Comment)},
		{Long: "account", Short: 'A', Arg: "name", Env: env("ACCOUNT"), Help: "record the job under this account", Set: getopt.String(&req.Account)},
		{Long: "qos", Short: 'q', Arg: "name", Env: env("QOS"), Help: "record the job under this quality of service", Set: getopt.String(&req.QOS)},
		{Long: "wckey", Arg: "key", Env: env("WCKEY"), Help: "record the job under this workload key", Set: getopt.String(&req.WCKey)},
		{Long: "chdir", Short: 'D', Arg: "folder", Help: "run in this folder, not the current one", Set: getopt.String(&req.Chdir)},
		{Long: "container", Arg: "bundle", Env: env("CONTAINER"), Help: "run in this OCI bundle, as oci.conf says", Set: getopt.String(&req.Container)},
		{Long: "mail-type", Arg: "events", Help: "mail about these events, such as END,FAIL, if the cluster has a MailProg", Set: o.addMailType},
		{Long: "mail-user", Arg: "address", Help: "whom to mail, in place of you", Set: getopt.String(&req.MailUser)},
	}
}

func (o *Options) resourceOptions(env variable) getopt.Table {
	req := &o.Request
	return getopt.Table{
		{Long: "partition", Short: 'p', Arg: "list", Env: env("PARTITION"), Help: "run in whichever of these partitions is first to have room", Set: getopt.String(&req.Partition)},
		{Long: "nodes", Short: 'N', Arg: "min[-max]", Help: "use this many nodes", Set: o.setNodes},
		{Long: "ntasks", Short: 'n', Arg: "count", Help: "make room for this many tasks", Set: count(&req.Ntasks, "ntasks")},
		{Long: "ntasks-per-node", Aliases: []string{"tasks-per-node"}, Arg: "count", Help: "put this many tasks on each node; with --ntasks, at most this many", Set: count(&req.NtasksPerNode, "ntasks-per-node")},
		{Long: "cpus-per-task", Short: 'c', Arg: "count", Help: "give each task this many CPUs", Set: count(&req.CPUsPerTask, "cpus-per-task")},
		{Long: "mincpus", Arg: "count", Help: "take at least this many CPUs on each node", Set: count(&req.MinCPUs, "mincpus")},
		{Long: "mem", Arg: "size", Env: env("MEM_PER_NODE"), Help: "take this much memory on each node, in MB or with K, M, G or T; 0 is all", Set: checked(&req.Mem, "mem", isSize)},
		{Long: "mem-per-cpu", Arg: "size", Env: env("MEM_PER_CPU"), Help: "take this much memory for each CPU", Set: checked(&req.MemPerCPU, "mem-per-cpu", isSize)},
		{Long: "tmp", Arg: "size", Help: "use nodes with at least this much temporary disk", Set: checked(&req.Tmp, "tmp", isSize)},
		{Long: "constraint", Short: 'C', Arg: "features", Env: env("CONSTRAINT"), Help: "use nodes whose features match, such as 'ib&(amd|intel)'", Set: getopt.String(&req.Constraint)},
		{Long: "switches", Arg: "count[@time]", Env: env("REQ_SWITCH"), Help: "wait, for up to that time, for nodes under so few leaf switches", Set: checked(&req.Switches, "switches", parses(jobspec.ParseSwitches))},
		{Long: "prefer", Arg: "features", Help: "use nodes whose features match if they are free, and otherwise go by --constraint", Set: getopt.String(&req.Prefer)},
		{Long: "nodelist", Short: 'w', Arg: "hosts", Help: "use these nodes; a value with a slash names a file of them", Set: hosts(&req.Nodelist, "nodelist")},
		{Long: "nodefile", Short: 'F', Arg: "file", Help: "use the nodes listed in this file", Set: hostFile(&req.Nodelist, "nodefile")},
		{Long: "exclude", Short: 'x', Arg: "hosts", Help: "avoid these nodes; a value with a slash names a file of them", Set: hostSet(&req.Exclude, "exclude")},
		{Long: "exclusive", Arg: "user|mcs|topo", Optional: true, Env: env("EXCLUSIVE"), Help: "share no node with another job", Set: o.setExclusive},
		{Long: "oversubscribe", Short: 's', Help: "undo --exclusive; no partition lets two jobs share a CPU", Set: getopt.Const(&req.Exclusive, false)},
		{Long: "licenses", Short: 'L', Arg: "name[:count],...", Help: "wait for these licenses", Set: getopt.String(&req.Licenses)},
		{Long: "reservation", Arg: "name", Env: env("RESERVATION"), Help: "run in this reservation", Set: getopt.String(&req.Reservation)},
	}
}

func (o *Options) timingOptions(env variable) getopt.Table {
	req := &o.Request
	return getopt.Table{
		{Long: "time", Short: 't', Arg: "limit", Env: env("TIMELIMIT"), Help: "stop the job after M, M:S, H:M:S, D-H, D-H:M or D-H:M:S; 0 is no limit", Set: checked(&req.Time, "time", isLimit)},
		{Long: "time-min", Arg: "limit", Help: "accept a limit as low as this, to start sooner", Set: checked(&req.TimeMin, "time-min", isLimit)},
		{
			Long: "signal", Arg: "[B:]signal[@seconds]", Env: env("SIGNAL"), Help: "signal the steps, or with B: the script, 60 or so many seconds before the limit",
			Set: checked(&req.Signal, "signal", parses(jobspec.ParseSignal)),
		},
		{Long: "begin", Short: 'b', Arg: "time", Help: "start no sooner than this, such as 16:00, now+1hour or 2030-01-20T12:34", Set: o.moment(&o.begin, &req.Begin, "begin")},
		{Long: "deadline", Arg: "time", Help: "give up once the job can no longer end by this time", Set: o.moment(&o.deadline, &req.Deadline, "deadline")},
		{Long: "dependency", Short: 'd', Arg: "list", Help: "wait for other jobs, such as afterok:41:42,singleton", Set: text(&req.Dependency)},
		{Long: "hold", Short: 'H', Help: "keep the job waiting until 'scontrol release'", Set: getopt.Flag(&req.Hold)},
		{Long: "nice", Arg: "amount", Optional: true, Help: "lower the priority by 100 or this much; only administrators may raise it", Set: o.setNice},
		{Long: "priority", Arg: "number|TOP", Help: "set the priority (administrators); 0 holds the job", Set: o.setPriority},
		{
			Long: "wait-all-nodes", Arg: "0|1", Env: env("WAIT_ALL_NODES"), Help: "no effect: a job is only given nodes that are ready",
			Set: checked(new(string), "wait-all-nodes", func(value string) bool { return value == "0" || value == "1" }),
		},
	}
}

func (o *Options) stepOptions(env variable) getopt.Table {
	return getopt.Table{
		{Long: "distribution", Short: 'm', Arg: "method", Env: env("DISTRIBUTION"), Help: "for steps: set SLURM_DISTRIBUTION", Set: o.setDistribution},
		{Long: "hint", Arg: "type", Env: append([]string{"SLURM_HINT"}, env("HINT")...), Help: "for steps: set SLURM_HINT", Set: o.setHint},
		{Long: "mem-bind", Arg: "type", Env: env("MEM_BIND"), Help: "for steps: set SLURM_MEM_BIND", Set: o.setMemBind},
		{Long: "ntasks-per-core", Arg: "count", Help: "for steps: set SLURM_NTASKS_PER_CORE", Set: o.stepCount("SLURM_NTASKS_PER_CORE", "ntasks-per-core")},
		{Long: "ntasks-per-socket", Arg: "count", Help: "for steps: set SLURM_NTASKS_PER_SOCKET", Set: o.stepCount("SLURM_NTASKS_PER_SOCKET", "ntasks-per-socket")},
		{Long: "overcommit", Short: 'O', Env: env("OVERCOMMIT"), Help: "for steps: set SLURM_OVERCOMMIT", Set: o.setOvercommit},
		{Long: "threads-per-core", Arg: "count", Env: env("THREADS_PER_CORE"), Help: "for steps: set SLURM_THREADS_PER_CORE", Set: o.stepCount("SLURM_THREADS_PER_CORE", "threads-per-core")},
	}
}

// ignoredOptions are wishes without which a job still does its work.
func ignoredOptions(env variable) getopt.Table {
	const (
		noLayout     = "nodes are not chosen by their sockets, cores or threads"
		noTopology   = "nodes are chosen by switch or block alone"
		noSampling   = "all jobs are sampled alike, as JobAcctGatherFrequency says"
		noSystemCPUs = "no CPUs are set aside for the system"
		noReboot     = "nodes are not rebooted for jobs"
	)
	return getopt.Table{
		{Long: "acctg-freq", Arg: "type=seconds", Env: env("ACCTG_FREQ"), Ignored: noSampling},
		{Long: "cluster-constraint", Arg: "features", Ignored: "there is only one cluster"},
		{Long: "contiguous", Ignored: noTopology},
		{Long: "core-spec", Short: 'S', Arg: "count", Env: env("CORE_SPEC"), Ignored: noSystemCPUs},
		{Long: "cores-per-socket", Arg: "count", Ignored: noLayout},
		{Long: "cpu-freq", Arg: "frequency", Ignored: "CPU frequencies are left as they are"},
		{Long: "delay-boot", Arg: "minutes", Env: env("DELAY_BOOT"), Ignored: noReboot},
		{Long: "extra", Arg: "text", Ignored: "it is not kept; use --comment"},
		{Long: "extra-node-info", Short: 'B', Arg: "sockets[:cores[:threads]]", Ignored: noLayout},
		{Long: "gpu-freq", Arg: "frequency", Env: env("GPU_FREQ"), Ignored: "GPUs' clocks are left as they are"},
		{Long: "mcs-label", Arg: "label", Ignored: "there are no security categories"},
		{Long: "network", Arg: "type", Env: env("NETWORK"), Ignored: "no network resources are set up for jobs"},
		{Long: "no-kill", Short: 'k', Arg: "off", Optional: true, Env: env("NO_KILL"), Ignored: "a run ends when one of its nodes fails"},
		{Long: "oom-kill-step", Arg: "0|1", Optional: true, Ignored: "a step goes on when one of its processes is killed for memory"},
		{Long: "power", Arg: "flags", Env: env("POWER"), Ignored: "power is not managed"},
		{Long: "profile", Arg: "types", Env: env("PROFILE"), Ignored: noSampling},
		{Long: "reboot", Ignored: noReboot},
		{Long: "resv-ports", Arg: "count", Optional: true, Ignored: "no ports are reserved"},
		{Long: "segment", Arg: "size", Ignored: noTopology},
		{Long: "spread-job", Env: env("SPREAD_JOB"), Ignored: "give --nodes or --ntasks-per-node to spread a job"},
		{Long: "stepmgr", Ignored: "there is no step manager to turn on"},
		{Long: "thread-spec", Arg: "count", Env: env("THREAD_SPEC"), Ignored: noSystemCPUs},
		{Long: "use-min-nodes", Env: env("USE_MIN_NODES"), Ignored: "a range of nodes gets as many as are free"},
	}
}

// refusedOptions ask for something that the job would miss.
func refusedOptions(env variable) getopt.Table {
	const (
		noNames   = "the cluster names containers; give --container alone"
		noBuffers = "put #BB_LUA lines in a batch script"
	)
	return getopt.Table{
		{Long: "bb", Arg: "spec", Refused: noBuffers},
		{Long: "bbf", Arg: "file", Refused: noBuffers},
		{Long: "container-id", Arg: "id", Env: env("CONTAINER_ID"), Refused: noNames},
	}
}

// X11 returns --x11, for the interactive commands.
func X11() getopt.Option {
	return getopt.Option{Long: "x11", Arg: "nodes", Optional: true, Refused: "displays are not forwarded; use ssh -X to a node of the job"}
}

// PropagateOption returns --propagate, for the commands that start processes on nodes.
func (o *Options) PropagateOption() getopt.Option {
	return getopt.Option{
		Long: "propagate", Arg: "ALL|NONE|list", Optional: true, Help: "pass on these of the caller's soft limits, such as STACK,NOFILE",
		Set: func(list string) (err error) {
			o.Propagate, err = rlimits.ParseList(cmp.Or(list, "ALL"))
			return err
		},
	}
}
