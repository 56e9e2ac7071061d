package squeue

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/columns"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/listing"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type fields = columns.Fields[row]

func field(letter byte, names, header, help string) columns.Field[row] {
	return columns.Named[row](letter, names, header, help)
}

// unused is a field about something that no job has here. It prints what Slurm prints then.
func unused(letter byte, names, header, text string) columns.Field[row] {
	help := "always `" + text + "`"
	if text == "" {
		help = "always empty"
	}
	return field(letter, names, header, help).Always(text)
}

func fieldSections() []cli.Section {
	v := &view{}
	return []cli.Section{listing.FieldSection("Job fields", v.jobFields()), listing.FieldSection("Step fields", v.stepFields())}
}

func (v *view) jobFields() fields {
	return slices.Concat(v.commonFields(), v.identityFields(), v.stateFields(), v.timeFields(), v.resourceFields(), gresFields(), unusedFields())
}

// commonFields read the same for a job and for its steps.
func (v *view) commonFields() fields {
	return fields{
		field('P', "Partition", "PARTITION", "the partition, or all that a pending job may use").Shows(func(j row) string { return j.Partition }),
		field('u', "UserName", "USER", "the owner").Shows(func(j row) string { return j.Owner.User }),
		field('U', "UserID", "UID", "the owner's uid").Counts(func(j row) int64 { return int64(j.Owner.UID) }),
		field('M', "TimeUsed", "TIME", "the time run so far, without suspensions").Measures(v.timeUsed, duration),
		field('S', "StartTime", "START_TIME", "the start, real or expected").Measures(startTime, moment).
			SortsBy(func(j row) int64 { return cmp.Or(startTime(j), endless) }),
		field(0, "Cluster", "CLUSTER", "the cluster's name").Shows(func(row) string { return v.cluster }),
		field(0, "Container", "CONTAINER", "the OCI bundle").Shows(func(j row) string { return cmp.Or(container(j), null) }),
		unused(0, "ContainerID", "CONTAINER_ID", null),
		unused(0, "Network", "NETWORK", null),
	}
}

func (v *view) identityFields() fields {
	return fields{
		field('i', "JobArrayID", "JOBID", "the id as `41`, `41_7`, `41_[3-6]` or `41+1`").Shows(v.id).SortsBy(idRank),
		field('A', "JobID", "JOBID", "the number that is this job's or task's alone").Counts(func(j row) int64 { return int64(j.JobID) }),
		field(0, "AssocID", "ASSOC_ID", "the id of the association that the job is charged to").Counts(func(j row) int64 { return int64(j.AssociationID) }),
		field('F', "ArrayJobID", "ARRAY_JOB_ID", "the array's id, or else the job's").Counts(arrayJobID),
		field('K', "ArrayTaskID", "ARRAY_TASK_ID", "the array index or indices").Shows(v.tasks).SortsBy(taskRank),
		field(0, "HetJobID", "HET_JOB_ID", "the id of the heterogeneous job's first part").Shows(ofHet(func(het *api.HetPart) string { return fmt.Sprint(het.JobID) })),
		field(0, "HetJobIDSet", "HET_JOB_ID_SET", "the ids of all of its parts").Shows(ofHet(describe.HetIDs)),
		field(0, "HetJobOffset", "HET_JOB_OFFSET", "which part this is, from 0").Shows(ofHet(func(het *api.HetPart) string { return fmt.Sprint(het.Offset) })),
		field(0, "BatchFlag", "BATCH_FLAG", "1 for a job of sbatch's, or else 0").Counts(describe.BatchFlag),
		field('j', "Name", "NAME", "the job's name").Shows(func(j row) string { return j.Spec.Name }),
		field('g', "GroupName", "GROUP", "the owner's group").Shows(func(j row) string { return j.Owner.Group }),
		field('G', "GroupID", "GROUP", "the owner's gid").Counts(func(j row) int64 { return int64(j.Owner.GID) }),
		field('a', "Account", "ACCOUNT", "the account").Shows(func(j row) string { return cmp.Or(j.Spec.Account, null) }),
		field('q', "QOS", "QOS", "the quality of service").Shows(func(j row) string { return cmp.Or(j.Spec.QOS, null) }),
		field('v', "Reservation", "RESERVATION", "the reservation").Shows(func(j row) string { return cmp.Or(j.Spec.Reservation, null) }),
		field(0, "PreemptTime", "PREEMPT_TIME", "when it was preempted").Shows(func(j row) string {
			if j.PreemptTime == 0 {
				return na
			}
			return timespec.Stamp(j.PreemptTime)
		}),
		field('w', "WCKey", "WCKEY", "the workload key").Shows(func(j row) string { return cmp.Or(j.Spec.WCKey, null) }),
		field('k', "Comment", "COMMENT", "the user's comment").Shows(func(j row) string { return cmp.Or(j.Spec.Comment, null) }),
		field(0, "admin_comment", "ADMIN_COMMENT", "the administrator's comment").Shows(func(j row) string { return cmp.Or(j.Spec.AdminComment, null) }),
		field(0, "system_comment", "SYSTEM_COMMENT", "what kept the job from launching").Shows(func(j row) string { return cmp.Or(j.SystemComment, null) }),
		field('o', "Command", "COMMAND", "the script and its arguments").Shows(describe.Command),
		field('Z', "WorkDir", "WORK_DIR", "the working folder").Shows(func(j row) string { return j.Spec.WorkDir }),
		field(0, "AllocNodes", "ALLOC_NODES", "the host that the job came from").Shows(func(j row) string { return cmp.Or(j.Spec.SubmitHost, null) }),
		field(0, "StdIn", "STDIN", "the script's input").Shows(func(j row) string { return v.files(j).StdIn }),
		field(0, "StdOut", "STDOUT", "the script's output").Shows(func(j row) string { return v.files(j).StdOut }),
		field(0, "StdErr", "STDERR", "the script's error output").Shows(func(j row) string { return v.files(j).StdErr }),
	}
}

func (v *view) stateFields() fields {
	priority := func(j row) int64 { return j.Priority }
	return fields{
		field('t', "StateCompact", "ST", "the state's code, such as `PD`").Shows(func(j row) string { return cli.JobStateCode(j.State) }),
		field('T', "State", "STATE", "the state's name").Shows(func(j row) string { return string(j.State) }),
		field('r', "Reason", "REASON", "why the job waits or failed").Shows(reason),
		field('R', "ReasonList", "NODELIST(REASON)", "that reason in brackets, or else the nodes").Shows(reasonOrNodes).WithWholeHeader(),
		field('E', "Dependency", "DEPENDENCY", "the dependencies that remain").Shows(func(j row) string { return cmp.Or(j.Dependency, null) }),
		field('Q', "PriorityLong", "PRIORITY", "the priority").Counts(priority).SortsBy(v.priorityRank),
		field('p', "Priority", "PRIORITY", "the priority, scaled to lie between 0 and 1").Shows(priorityFraction).SortsBy(v.priorityRank),
		field('y', "Nice", "NICE", "the nice value").Counts(func(j row) int64 { return int64(j.Spec.Nice) }),
		field(0, "Requeue", "REQUEUE", "1 if the job may be requeued").Counts(func(j row) int64 { return flag(j.Spec.Requeue) }),
		field(0, "RestartCnt", "RESTART_COUNT", "how often it has been").Counts(func(j row) int64 { return int64(j.Restarts) }),
		field(0, "exit_code", "EXIT_CODE", "the script's ending, as `code:signal`").Shows(func(j row) string { return describe.Exit(j.Exit) }),
		field(0, "DerivedEC", "DERIVED_EC", "the worst ending of the job's steps").Shows(func(j row) string { return describe.Exit(j.DerivedExit) }),
	}
}

func (v *view) timeFields() fields {
	eligible := func(j row) int64 { return j.EligibleTime }
	return fields{
		field('V', "SubmitTime", "SUBMIT_TIME", "when the job was submitted").Measures(func(j row) int64 { return j.SubmitTime }, moment),
		field(0, "EligibleTime", "ELIGIBLE_TIME", "when it became free to start").Measures(eligible, moment),
		field(0, "AccrueTime", "ACCRUE_TIME", "the same as EligibleTime").Measures(eligible, moment),
		field(0, "LastSchedEval", "LAST_SCHED_EVAL", "the start, or the present while the job waits").
			Measures(func(j row) int64 { return j.SubmitTime + v.pendingTime(j) }, moment),
		field('e', "EndTime", "END_TIME", "the end, real or expected").Measures(endTime, moment),
		field(0, "Deadline", "DEADLINE", "when the job must have ended").Measures(func(j row) int64 { return j.Spec.Deadline }, moment),
		field('l', "TimeLimit", "TIME_LIMIT", "the time limit").Measures(timeLimit, duration),
		field('L', "TimeLeft", "TIME_LEFT", "what remains of the time limit").Measures(v.timeLeft, duration),
		field(0, "MinTime", "TIME_MIN", "the lowest limit that backfill may give").Measures(func(j row) int64 { return int64(j.Spec.TimeMin) * 60 }, duration),
		field(0, "PendingTime", "PENDING_TIME", "the seconds spent waiting").Counts(v.pendingTime),
	}
}

func (v *view) resourceFields() fields {
	cpus := func(j row) int64 { return int64(j.CPUs) }
	memory := func(j row) int64 { return max(j.Spec.Resources.MemPerNode, j.Spec.Resources.MemPerCPU) }
	return fields{
		field('N', "NodeList", "NODELIST", "the allocated nodes").Shows(func(j row) string { return j.NodeList }).SortsByHost(firstNode).WithWholeHeader(),
		field('B', "BatchHost", "EXEC_HOST", "the node that runs the script").Shows(batchHost).SortsByHost(firstNode),
		field('Y', "SchedNodes", "SCHEDNODES", "the nodes that backfill plans for the job").Shows(func(j row) string { return cmp.Or(j.PlannedNodes, null) }),
		field('n', "ReqNodes", "REQ_NODES", "the nodes asked for by name").Shows(func(j row) string { return j.Spec.Resources.Required }),
		field('x', "ExcNodes", "EXC_NODES", "the excluded nodes").Shows(func(j row) string { return j.Spec.Resources.Excluded }),
		field('f', "Feature", "FEATURES", "the constraint").Shows(func(j row) string { return cmp.Or(j.Spec.Resources.Constraint, null) }),
		field('D', "NumNodes", "NODES", "nodes allocated, or the fewest that would do").Counts(func(j row) int64 { return int64(j.Nodes) }),
		field(0, "MaxNodes", "MAX_NODES", "nodes allocated, or the most that would do").Counts(maxNodes),
		field('C', "NumCPUs", "CPUS", "CPUs allocated, or the fewest that would do").Counts(cpus),
		field(0, "MaxCPUs", "MAX_CPUS", "the same as NumCPUs").Counts(cpus),
		field('c', "MinCpus", "MIN_CPUS", "the fewest CPUs on each node").Counts(describe.MinCPUsPerNode),
		field(0, "NumTasks", "TASKS", "the number of tasks").Counts(describe.Tasks),
		field(0, "NTPerNode", "NTASKS_PER_NODE", "tasks on each node, if asked for").Counts(func(j row) int64 { return int64(j.Spec.Resources.TasksPerNode) }),
		field(0, "cpus-per-task", "CPUS_PER_TASK", "CPUs for each task").Counts(func(j row) int64 { return int64(max(1, j.Spec.Resources.CPUsPerTask)) }),
		field('m', "MinMemory", "MIN_MEMORY", "memory asked for, for each node or each CPU").Measures(memory, v.size),
		field('d', "MinTmpDisk", "MIN_TMP_DISK", "scratch disk asked for").Measures(func(j row) int64 { return j.Spec.Resources.TmpDisk }, v.size),
		field('h', "OverSubscribe", "OVER_SUBSCRIBE", "`NO` for a job that wants whole nodes, or else `OK`").Shows(describe.OverSubscribe),
		field('W', "Licenses", "LICENSES", "the licences asked for").Shows(describe.Licenses),
		field(0, "tres-alloc tres", "TRES_ALLOC", "CPUs, memory, nodes, GPUs and licences, allocated or asked for").Shows(v.tres),
		field(0, "ReqSwitch", "REQ_SWITCH", "the count of `--switches`").Counts(func(j row) int64 { return int64(j.Spec.Resources.Switches) }),
		field(0, "Wait4Switch", "WAIT4SWITCH", "the time of `--switches`").Measures(func(j row) int64 { return int64(j.Spec.SwitchWait) }, duration),
	}
}

// firstNode is the node that a job sorts by. Jobs without nodes go last.
func firstNode(job row) string {
	if len(job.Shares) == 0 {
		return "~"
	}
	return job.Shares[0].Node
}

func unusedFields() fields {
	return fields{
		unused(0, "AllocSID", "ALLOC_SID", "0"),
		unused(0, "BoardsPerNode", "BOARDS_PER_NODE", "0"),
		unused(0, "BurstBuffer", "BURST_BUFFER", null),
		unused(0, "BurstBufferState", "BURST_BUFFER_STATE", null),
		unused(0, "ClusterFeature", "CLUSTER_FEATURES", null),
		unused('O', "Contiguous", "CONTIGUOUS", "0"),
		unused('I', "Cores", "CORES_PER_SOCKET", "*"),
		unused('X', "CoreSpec", "CORE_SPEC", na),
		unused(0, "CronJob", "CRON_JOB", "No"),
		unused(0, "DelayBoot", "DELAY_BOOT", "0:00"),
		unused(0, "MCSLabel", "MCSLABEL", null),
		unused(0, "NTPerBoard", "NTASKS_PER_BOARD", "0"),
		unused(0, "NTPerCore", "NTASKS_PER_CORE", na),
		unused(0, "NTPerSocket", "NTASKS_PER_SOCKET", na),
		unused(0, "Origin", "ORIGIN", "NA"),
		unused(0, "OriginRaw", "ORIGIN_RAW", "NA"),
		unused(0, "Profile", "PROFILE", "NotSet"),
		unused(0, "Reboot", "REBOOT", "0"),
		unused(0, "ResizeTime", "RESIZE_TIME", na),
		unused('z', "SCT", "S:C:T", "*:*:*"),
		unused('s', "SelectJobInfo", "", ""),
		unused(0, "SiblingsActive", "ACTIVE_SIBLINGS", "NA"),
		unused(0, "SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", "NA"),
		unused(0, "SiblingsViable", "VIABLE_SIBLINGS", "NA"),
		unused(0, "SiblingsViableRaw", "VIABLE_SIBLINGS_RAW", "NA"),
		unused('H', "Sockets", "SOCKETS_PER_NODE", "*"),
		unused(0, "SPerBoard", "SOCKETS_PER_BOARD", "0"),
		unused('J', "Threads", "THREADS_PER_CORE", "*"),
		unused(0, "tres-bind", "TRES_BIND", na),
		unused(0, "tres-freq", "TRES_FREQ", na),
	}
}
