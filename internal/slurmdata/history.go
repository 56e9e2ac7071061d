package slurmdata

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/iopattern"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Attempt is a job as accounting has it.
type Attempt struct {
	*api.Record
	*Ledger
	Now int64
	// Script is there only if it was asked for.
	Script string
}

// History lists attempts.
var History = &Part[iter.Seq2[Attempt, error]]{name: "jobs", kind: sync.OnceValue(func() kind[iter.Seq2[Attempt, error]] {
	return stream(object(slices.Concat(attemptDescription(), attemptOutcome())...))
})}

// AttemptsIn yields the attempts of some pages, each with all of its steps.
func AttemptsIn(pages iter.Seq2[*api.HistoryReply, error], ledger *Ledger) iter.Seq2[Attempt, error] {
	return func(yield func(Attempt, error) bool) {
		var last Attempt
		for page, err := range pages {
			if err != nil {
				yield(Attempt{}, err)
				return
			}
			for i := range page.Records {
				record := &page.Records[i]
				if record.Continued && last.Record != nil {
					last.Steps = append(last.Steps, record.Steps...)
					continue
				}
				if last.Record != nil && !yield(last, nil) {
					return
				}
				last = Attempt{Record: record, Ledger: ledger, Now: page.Time}
			}
		}
		if last.Record != nil {
			yield(last, nil)
		}
	}
}

func attemptDescription() []fields[Attempt] {
	table := []fields[Attempt]{
		of("job_id", integer(), func(a Attempt) int64 { return int64(a.Job.JobID) }),
		of("name", text(), func(a Attempt) string { return a.Job.Spec.Name }),
		of("user", text(), func(a Attempt) string { return a.Job.Owner.User }),
		of("group", text(), func(a Attempt) string { return a.Job.Owner.Group }),
		of("account", text(), func(a Attempt) string { return a.Job.Spec.Account }),
		of("cluster", text(), func(a Attempt) string { return a.Cluster }),
		of("partition", text(), func(a Attempt) string { return a.Job.Partition }),
		of("qos", text(), func(a Attempt) string { return a.Job.Spec.QOS }),
		of("association", associationKey(), func(a Attempt) Association {
			key := api.AssociationKey{Account: a.Job.Spec.Account, User: a.Job.Owner.User}
			return Association{&api.Association{Key: key, ID: a.Job.AssociationID}, a.Ledger}
		}),
		of("wckey.wckey", text(), func(a Attempt) string { return strings.TrimPrefix(a.Job.Spec.WCKey, "*") }),
		of("wckey.flags", words(), func(a Attempt) []string {
			return flags(flag{"ASSIGNED_DEFAULT", strings.HasPrefix(a.Job.Spec.WCKey, "*")})
		}),
		of("comment.job", label(), func(a Attempt) string { return a.Job.Spec.Comment }),
		of("comment.administrator", label(), func(a Attempt) string { return a.Job.Spec.AdminComment }),
		of("comment.system", label(), func(a Attempt) string { return a.Job.SystemComment }),
		of("array.job_id", integer(), func(a Attempt) int64 { return int64(arrayOf(&a.Job).JobID) }),
		of("array.task_id", optional(), func(a Attempt) amount { return pointed(arrayOf(&a.Job).Task) }),
		of("array.task", label(), func(a Attempt) string { return arrayOf(&a.Job).Tasks }),
		of("array.limits.max.running.tasks", count(), func(a Attempt) int { return arrayOf(&a.Job).Throttle }),
		of("het.job_id", integer(), func(a Attempt) int64 { return int64(hetOf(&a.Job).JobID) }),
		of("het.job_offset", optional(), func(a Attempt) amount { return pick(a.Job.Het == nil, amount{}, given(hetOf(&a.Job).Offset)) }),
		of("constraints", text(), func(a Attempt) string { return a.Job.Spec.Resources.Constraint }),
		of("container", label(), func(a Attempt) string { return a.Job.Spec.Container }).since(V38),
		of("licenses", text(), func(a Attempt) string { return describe.LicenseList(a.Job.Spec.Licenses) }).modern(),
		of("reservation.name", text(), func(a Attempt) string { return a.Job.Spec.Reservation }),
		of("priority", measure(), func(a Attempt) int64 { return a.Job.Priority }),
		of("hold", boolean(), func(a Attempt) bool { return held(&a.Job) }).modern(),
		of("required.CPUs", count(), func(a Attempt) int { return requested(&a.Job).CPUs }),
		of("required.memory", integer(), func(a Attempt) int64 { return cmp.Or(a.Job.Spec.Resources.MemPerNode, a.Job.Spec.Resources.MemPerCPU) }).old(),
		of("required.memory_per_cpu", optional(), func(a Attempt) amount { return nonZero(a.Job.Spec.Resources.MemPerCPU) }).modern(),
		of("required.memory_per_node", optional(), func(a Attempt) amount { return nonZero(a.Job.Spec.Resources.MemPerNode) }).modern(),
		of("tres.requested", resources(), func(a Attempt) []Resource { return a.counted(requested(&a.Job)) }),
		of("working_directory", text(), func(a Attempt) string { return a.Job.Spec.WorkDir }),
		of("submit_line", text(), func(a Attempt) string { return a.Job.Spec.SubmitLine }).modern(),
		of("script", text(), func(a Attempt) string { return a.Script }).modern(),
		blank[Attempt]("reservation.id", integer()),
		blank[Attempt]("mcs.label", text()),
		blank[Attempt]("block extra failed_node qosreq used_gres", text()).modern(),
	}
	for _, s := range standardStreams() {
		table = append(table,
			of(s.short, text(), func(a Attempt) string { return s.asGiven(&a.Job) }).modern(),
			of(s.short+"_expanded", text(), func(a Attempt) string { return s.path(&a.Job, iopattern.ForJob) }).modern())
	}
	return table
}

func (a Attempt) ran() bool { return a.Job.NodeList != "" }

// cpuTimes makes the fields of the CPU time that a job or a step used.
func cpuTimes[R any](usage func(R) *api.Usage) (row fields[R]) {
	for _, part := range []struct {
		name         string
		user, system int64
	}{{"user", 1, 0}, {"system", 0, 1}, {"total", 1, 1}} {
		micros := func(r R) int64 {
			u := cmp.Or(usage(r), &noUsage)
			return part.user*u.UserMicros + part.system*u.SystemMicros
		}
		row = slices.Concat(row, of("time."+part.name+".seconds", integer(), func(r R) int64 { return micros(r) / 1e6 }),
			of("time."+part.name+".microseconds", integer(), func(r R) int64 { return micros(r) % 1e6 }))
	}
	return row
}

var noUsage api.Usage

func attemptOutcome() []fields[Attempt] {
	reason := func(a Attempt) string { return cmp.Or(a.Job.Reason, "None") }
	return []fields[Attempt]{
		of("state.current", jobState(), func(a Attempt) api.JobState { return a.Job.State }),
		of("state.previous", text(), reason).until(V36),
		of("state.reason", text(), reason).since(V37),
		of("restart_cnt", count(), func(a Attempt) int { return a.Job.Restarts }).modern(),
		of("exit_code", exitCode(), func(a Attempt) exit { return exit{Exit: a.Job.Exit} }),
		of("derived_exit_code", exitCode(), func(a Attempt) exit { return exit{Exit: a.Job.DerivedExit} }),
		of("kill_request_user", label(), func(a Attempt) string { return a.userWith(a.Job.CancelledBy, &a.Job) }),
		of("flags", words(), func(a Attempt) []string {
			return flags(flag{"STARTED_ON_SCHEDULE", a.ran() && !a.Job.Backfilled}, flag{"STARTED_ON_BACKFILL", a.Job.Backfilled})
		}),
		of("nodes", text(), func(a Attempt) string { return cmp.Or(a.Job.NodeList, "None assigned") }),
		of("allocation_nodes", count(), func(a Attempt) int { return pick(a.ran(), a.Job.Nodes, 0) }),
		of("tres.allocated", resources(), func(a Attempt) []Resource { return pick(a.ran(), a.counted(describe.JobTRES(&a.Job)), nil) }),
		of("time.submission", integer(), func(a Attempt) int64 { return a.Job.SubmitTime }),
		of("time.eligible", integer(), func(a Attempt) int64 { return a.Job.EligibleTime }),
		of("time.start", integer(), func(a Attempt) int64 { return pick(a.Job.State == api.Pending, 0, a.Job.StartTime) }),
		of("time.end", integer(), func(a Attempt) int64 {
			return pick(a.Job.State == api.Pending || a.Job.State.Active(), 0, a.Job.EndTime)
		}),
		of("time.elapsed", integer(), func(a Attempt) int64 { return describe.RunTime(&a.Job, a.Now) }),
		of("time.planned", measure(), func(a Attempt) int64 {
			return pick(a.Job.EligibleTime == 0, 0, max(cmp.Or(a.Job.StartTime, a.Job.EndTime, a.Now)-a.Job.EligibleTime, 0))
		}).modern(),
		of("time.suspended", integer(), func(a Attempt) int64 { return a.Job.SuspendedSeconds }),
		of("time.limit", optional(), func(a Attempt) amount { return nonZero(a.Job.Spec.TimeLimit) }),
		cpuTimes(func(a Attempt) *api.Usage { return a.Usage }),
		of("steps", list(stepKind()), func(a Attempt) (steps []step) {
			for i := range a.Steps {
				steps = append(steps, step{&a.Steps[i], a})
			}
			return steps
		}),
	}
}

type step struct {
	*api.Step
	of Attempt
}

// used lists one figure over the step's tasks. As in Slurm, CPU time is in milliseconds and sizes in bytes.
func (s step) used(out bool, figure func(api.Spread, int64) int64) []Resource {
	tasks := s.TaskUsage()
	if tasks == nil {
		return nil
	}
	n := int64(max(tasks.Count, 1))
	if out {
		return []Resource{s.of.resource("fs/disk", figure(tasks.WriteBytes, n))}
	}
	return []Resource{
		s.of.resource("cpu", figure(tasks.CPUMicros, n)/1000), s.of.resource("mem", figure(tasks.RSSBytes, n)), s.of.resource("fs/disk", figure(tasks.ReadBytes, n)),
	}
}

func stepUsage() (row fields[step]) {
	for _, f := range []struct {
		name   string
		figure func(api.Spread, int64) int64
	}{
		{"max", func(s api.Spread, _ int64) int64 { return s.Max.Value }},
		{"min", func(s api.Spread, _ int64) int64 { return s.Min.Value }},
		{"average", func(s api.Spread, n int64) int64 { return s.Sum / n }},
		{"total", func(s api.Spread, _ int64) int64 { return s.Sum }},
	} {
		row = slices.Concat(row, of("tres.requested."+f.name, resources(), func(s step) []Resource { return s.used(false, f.figure) }),
			of("tres.consumed."+f.name, resources(), func(s step) []Resource { return s.used(true, f.figure) }))
	}
	return row
}

// stepID is a number in the old versions, unless the step is the batch script.
func stepID() kind[string] {
	return kind[string]{schema: func(Version) Schema { return Schema{} }, write: func(o *Out, id string) {
		if number, err := strconv.ParseInt(id, 10, 64); err == nil {
			o.Int(number)
		} else {
			o.String(id)
		}
	}}
}

func stepKind() kind[step] {
	return object(
		of("step.id", stepID(), func(s step) string { return s.StepID }).old(),
		of("step.id", text(), func(s step) string { return jobref.FormatStep(&s.of.Job, s.Step) }).modern(),
		of("step.job_id", integer(), func(s step) int64 { return int64(s.of.Job.JobID) }).old(),
		blank[step]("step.het.component", optional()).old(),
		of("step.name", text(), func(s step) string { return s.Name }),
		of("state", jobState(), func(s step) api.JobState { return s.State }),
		of("exit_code", exitCode(), func(s step) exit { return exit{s.Exit, s.EndTime == 0} }),
		of("kill_request_user", label(), func(s step) string { return s.of.userWith(s.CancelledBy, &s.of.Job) }),
		of("nodes.count", count(), func(s step) int { return s.Nodes }),
		of("nodes.range", text(), func(s step) string { return s.NodeList }),
		of("nodes.list", words(), func(s step) []string {
			names, _ := hostlist.Expand(s.NodeList) // An imported one may be anything.
			return names
		}),
		of("tasks.count", count(), func(s step) int { return s.Tasks }),
		of("task.distribution", text(), func(s step) string { return describe.Layout(s.Step) }),
		of("time.start", measure(), func(s step) int64 { return s.StartTime }),
		of("time.end", measure(), func(s step) int64 { return s.EndTime }),
		of("time.elapsed", integer(), func(s step) int64 { return describe.StepTime(s.Step, s.of.Now) }),
		of("time.suspended", integer(), func(s step) int64 { return s.SuspendedSeconds }),
		of("time.limit", limit(), func(s step) amount { return nonZero(describe.StepSpec(s.Step).TimeLimit) }).since(V43),
		cpuTimes(func(s step) *api.Usage { return s.Usage }),
		of("tres.allocated", resources(), func(s step) []Resource {
			all := s.of.counted(describe.TRES{CPUs: s.CPUs, Nodes: s.Nodes, Mem: s.Mem, Gres: describe.TrackedLike(s.Gres, &s.of.Job)})
			return slices.DeleteFunc(all, func(r Resource) bool { return r.name == "billing" })
		}),
		stepUsage(),
		of("statistics.energy.consumed", optional(), func(s step) amount {
			if metered := cmp.Or(s.Usage, &noUsage).Metered; metered != nil && metered.GPUMillijoules != nil {
				return given(*metered.GPUMillijoules / 1000)
			}
			return amount{}
		}),
		blank[step]("statistics.CPU.actual_frequency", integer()),
		blank[step]("pid", label()),
		blank[step]("CPU.requested_frequency.min CPU.requested_frequency.max", optional()),
		blank[step]("CPU.governor", words()).old(),
		blank[step]("CPU.governor", text()).modern(),
	)
}
