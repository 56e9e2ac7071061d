package slurmdata

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/iopattern"
	"github.com/sluice-hpc/sluice/internal/signals"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Job is a live job, with what it shares with the others.
type Job struct {
	*api.Job
	Config *api.Config
	Now    int64
}

// Jobs lists live jobs in full, and JobStates with only their ids and states.
var (
	Jobs      = &Part[iter.Seq2[Job, error]]{name: "jobs", kind: sync.OnceValue(jobsKind)}
	JobStates = &Part[iter.Seq2[Job, error]]{name: "jobs", kind: sync.OnceValue(func() kind[iter.Seq2[Job, error]] {
		return stream(object(jobIdentity()...))
	})}
)

// JobsIn yields the jobs of some pages.
func JobsIn(pages iter.Seq2[*api.JobsReply, error], config *api.Config) iter.Seq2[Job, error] {
	return func(yield func(Job, error) bool) {
		for page, err := range pages {
			if err != nil {
				yield(Job{}, err)
				return
			}
			for i := range page.Jobs {
				if !yield(Job{&page.Jobs[i], config, page.Time}, nil) {
					return
				}
			}
		}
	}
}

func jobsKind() kind[iter.Seq2[Job, error]] {
	return stream(object(slices.Concat(jobIdentity(), jobDescription(), jobTimes(), jobResources(), jobFiles(), jobBlanks())...))
}

var (
	noArray api.ArrayPart
	noHet   api.HetPart
)

func arrayOf(job *api.Job) *api.ArrayPart { return cmp.Or(job.Array, &noArray) }
func hetOf(job *api.Job) *api.HetPart     { return cmp.Or(job.Het, &noHet) }

// jobState is a base state and its flags in the new versions.
func jobState() kind[api.JobState] {
	return byAge(via(text(), func(s api.JobState) string { return string(s) }), via(words(), func(s api.JobState) []string {
		if s == api.Completing || s == api.Configuring {
			return []string{string(api.Running), string(s)}
		}
		return []string{string(s)}
	}))
}

func jobIdentity() []fields[Job] {
	return []fields[Job]{
		of("job_id", integer(), func(j Job) int64 { return int64(j.JobID) }),
		of("job_state", jobState(), func(j Job) api.JobState { return j.State }),
		of("array_job_id", optional(), func(j Job) amount { return given(arrayOf(j.Job).JobID) }),
		of("array_task_id", optional(), func(j Job) amount { return pointed(arrayOf(j.Job).Task) }),
		of("array_task_string", text(), func(j Job) string { return waitingTasks(arrayOf(j.Job)) }),
		of("het_job_id", optional(), func(j Job) amount { return given(hetOf(j.Job).JobID) }),
		of("het_job_offset", optional(), func(j Job) amount { return given(hetOf(j.Job).Offset) }),
	}
}

func waitingTasks(array *api.ArrayPart) string {
	if array.Tasks == "" || array.Throttle == 0 {
		return array.Tasks
	}
	return array.Tasks + "%" + strconv.Itoa(array.Throttle)
}

// orEmpty undoes the way in which commands print what is missing.
func orEmpty(printed string) string { return pick(printed == describe.Null, "", printed) }

func held(job *api.Job) bool { return job.State == api.Pending && job.Priority == 0 }

func jobDescription() []fields[Job] {
	return []fields[Job]{
		of("name", text(), func(j Job) string { return j.Spec.Name }),
		of("account", text(), func(j Job) string { return j.Spec.Account }),
		of("association_id", integer(), func(j Job) int64 { return int64(j.AssociationID) }),
		of("cluster", text(), func(j Job) string { return j.Config.ClusterName }),
		of("partition", text(), func(j Job) string { return j.Partition }),
		of("qos", text(), func(j Job) string { return j.Spec.QOS }),
		of("wckey", text(), func(j Job) string { return j.Spec.WCKey }),
		of("resv_name", text(), func(j Job) string { return j.Spec.Reservation }),
		of("user_id", integer(), func(j Job) int64 { return int64(j.Owner.UID) }),
		of("user_name", text(), func(j Job) string { return j.Owner.User }),
		of("group_id", integer(), func(j Job) int64 { return int64(j.Owner.GID) }),
		of("group_name", text(), func(j Job) string { return j.Owner.Group }).since(V38),
		of("comment", text(), func(j Job) string { return j.Spec.Comment }),
		of("admin_comment", text(), func(j Job) string { return j.Spec.AdminComment }),
		of("system_comment", text(), func(j Job) string { return j.SystemComment }),
		of("state_reason", text(), func(j Job) string { return cmp.Or(j.Reason, "None") }),
		of("dependency", text(), func(j Job) string { return j.Dependency }),
		of("priority", measure(), func(j Job) int64 { return j.Priority }),
		of("nice", byAge(via(optional(), nonZero[int]), count()), func(j Job) int { return j.Spec.Nice }),
		of("hold", boolean(), func(j Job) bool { return held(j.Job) }).modern(),
		of("requeue", boolean(), func(j Job) bool { return j.Spec.Requeue }),
		of("restart_cnt", count(), func(j Job) int { return j.Restarts }),
		of("batch_flag", boolean(), func(j Job) bool { return describe.BatchFlag(j.Job) == 1 }),
		of("array_max_tasks", optional(), func(j Job) amount { return given(arrayOf(j.Job).Throttle) }),
		of("het_job_id_set", text(), func(j Job) string {
			if j.Het == nil {
				return ""
			}
			return describe.HetIDs(j.Het)
		}),
		of("exit_code", byAge(waitStatus(), exitCode()), func(j Job) exit { return exit{Exit: j.Exit} }),
		of("derived_exit_code", byAge(waitStatus(), exitCode()), func(j Job) exit { return exit{Exit: j.DerivedExit} }),
		of("flags", words(), func(j Job) []string { return jobFlags(j, "KILL_INV_DEP", "GRES_ENFORCE_BIND") }).old(),
		of("flags", words(), func(j Job) []string { return jobFlags(j, "KILL_INVALID_DEPENDENCY", "GRES_BINDING_ENFORCED") }).modern(),
		of("mail_type", words(), func(j Job) []string { return mailFlags(j.Spec.MailType) }).modern(),
		of("mail_user", text(), func(j Job) string { return cmp.Or(j.Spec.MailUser, j.Owner.User) }).modern(),
		of("allocating_node", text(), func(j Job) string { return j.Spec.SubmitHost }).modern(),
		of("submit_line", text(), func(j Job) string { return j.Spec.SubmitLine }).since(V44),
		of("step_id.job_id", optional(), func(j Job) amount { return given(j.JobID) }).since(V44),
	}
}

func jobFlags(j Job, killInvalid, enforceBinding string) []string {
	return flags(flag{killInvalid, j.Spec.KillOnInvalidDep}, flag{enforceBinding, j.Spec.Resources.EnforceBinding}, flag{"JOB_WAS_RUNNING", j.State.Active()})
}

// MailSpellings has sbatch's words for the kinds of mail that the API names otherwise.
func MailSpellings() map[string]string {
	return map[string]string{
		"TIME=100%": "TIME_LIMIT", "TIME=90%": "TIME_LIMIT_90", "TIME=80%": "TIME_LIMIT_80", "TIME=50%": "TIME_LIMIT_50",
		"INVALID_DEPENDENCY": "INVALID_DEPEND",
	}
}

func mailFlags(list string) []string {
	if list == "" {
		return nil
	}
	return respelled(strings.Split(list, ","), MailSpellings())
}

// respelled turns a command's words into the API's.
func respelled(items []string, spellings map[string]string) []string {
	items = slices.Clone(items)
	for name, spelling := range spellings {
		if i := slices.Index(items, spelling); i >= 0 {
			items[i] = name
		}
	}
	return items
}

func jobTimes() []fields[Job] {
	return []fields[Job]{
		of("submit_time", measure(), func(j Job) int64 { return j.SubmitTime }),
		of("eligible_time accrue_time", measure(), func(j Job) int64 { return j.EligibleTime }),
		of("start_time", measure(), func(j Job) int64 { return j.StartTime }),
		of("end_time", measure(), func(j Job) int64 { return j.EndTime }),
		of("deadline", measure(), func(j Job) int64 { return j.Spec.Deadline }),
		of("suspend_time", measure(), func(j Job) int64 { return j.SuspendTime }),
		of("pre_sus_time", measure(), func(j Job) int64 { return max(0, j.SuspendTime-j.StartTime-j.SuspendedSeconds) }),
		of("preempt_time", measure(), func(j Job) int64 { return j.PreemptTime }),
		of("last_sched_evaluation", measure(), func(j Job) int64 { return pick(j.State == api.Pending, j.Now, j.StartTime) }),
		of("time_limit", optional(), func(j Job) amount { return nonZero(j.Spec.TimeLimit) }),
		of("time_minimum", optional(), func(j Job) amount { return given(j.Spec.TimeMin) }),
	}
}

func jobFiles() []fields[Job] {
	table := []fields[Job]{
		of("command", text(), func(j Job) string { return orEmpty(describe.Command(j.Job)) }),
		of("container", text(), func(j Job) string { return j.Spec.Container }).since(V38),
		of("current_working_directory", text(), func(j Job) string { return j.Spec.WorkDir }),
	}
	for _, s := range standardStreams() {
		table = append(table,
			of(s.long, text(), func(j Job) string { return s.asGiven(j.Job) }).old(),
			of(s.long, text(), func(j Job) string { return s.path(j.Job, iopattern.Unexpanded) }).modern(),
			of(s.short+"_expanded", text(), func(j Job) string { return s.path(j.Job, iopattern.ForJob) }).since(V43))
	}
	return table
}

type standardStream struct {
	long, short string
	asGiven     func(*api.Job) string
	among       func(iopattern.Paths) string
}

func standardStreams() []standardStream {
	return []standardStream{
		{"standard_input", "stdin", func(j *api.Job) string { return cmp.Or(j.Spec.Input, "/dev/null") }, func(p iopattern.Paths) string { return p.StdIn }},
		{"standard_output", "stdout", func(j *api.Job) string { return j.Spec.Output }, func(p iopattern.Paths) string { return p.StdOut }},
		{"standard_error", "stderr", func(j *api.Job) string { return j.Spec.Error }, func(p iopattern.Paths) string { return p.StdErr }},
	}
}

func (s standardStream) path(job *api.Job, resolve func(*api.Job) iopattern.Paths) string {
	if describe.BatchFlag(job) == 0 {
		return ""
	}
	return s.among(resolve(job))
}

func jobBlanks() []fields[Job] {
	return []fields[Job]{
		blank[Job]("batch_features burst_buffer burst_buffer_state cluster_features federation_origin federation_siblings_active "+
			"federation_siblings_viable mcs_label state_description tres_bind tres_freq", text()),
		blank[Job]("container_id cron extra failed_node network selinux_context", text()).modern(),
		blank[Job]("contiguous reboot", boolean()),
		blank[Job]("cores_per_socket cpu_frequency_governor cpu_frequency_maximum cpu_frequency_minimum tasks_per_core tasks_per_socket "+
			"threads_per_core", optional()),
		blank[Job]("delay_boot max_cpus resize_time tasks_per_board", measure()),
		blank[Job]("preemptable_time", measure()).modern(),
		blank[Job]("sockets_per_board", integer()),
		blank[Job]("segment_size", integer()).since(V43),
		blank[Job]("core_spec thread_spec", byAge(via(optional(), nonZero[int64]), integer())),
		blank[Job]("profile", optional()).old(),
		fixed[Job]("profile", words(), []string{"NOT_SET"}).modern(),
		fixed[Job]("show_flags", words(), []string{"SHOW_ALL", "SHOW_DETAIL", "SHOW_LOCAL"}).old(),
		blank[Job]("job_size_str power.flags", words()).modern(),
		blank[Job]("priority_by_partition", list(nothing())).modern(),
	}
}

// exit is how a job or a step ended, if it has.
type exit struct {
	api.Exit
	pending bool
}

func waitStatus() kind[exit] { return via(count(), func(e exit) int { return e.Code<<8 | e.Signal }) }

func exitCode() kind[exit] {
	status := func(e exit) string {
		return cmp.Or(flags(flag{"PENDING", e.pending}, flag{"SIGNALED", e.Signal != 0}, flag{"ERROR", e.Code != 0}, flag{"SUCCESS", true})...)
	}
	table := []fields[exit]{of("status", word(), status), of("return_code", optional(), func(e exit) amount { return given(e.Code) })}
	plain, signalled := object(table...), object(append(table,
		of("signal.id", optional(), func(e exit) amount { return nonZero(e.Signal) }).formerly("signal.signal_id"),
		of("signal.name", text(), func(e exit) string {
			if e.Signal == 0 {
				return ""
			}
			return signals.Name(e.Signal)
		}))...)
	return kind[exit]{schema: signalled.schema, write: func(o *Out, e exit) { pick(o.Version.Old() && e.Signal == 0, plain, signalled).write(o, e) }}
}
