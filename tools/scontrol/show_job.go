package scontrol

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/iopattern"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// jobs returns the jobs that match, or nil after saying why it cannot.
func (s *session) jobs(ctx context.Context, filter api.JobFilter) (reply *api.JobsReply) {
	s.ask(ctx, labelJobs, func(conn *client.Client) (err error) {
		reply, err = conn.Jobs(ctx, api.JobsRequest{Filter: filter, SkipHidden: !s.all && len(filter.IDs) == 0})
		return err
	})
	return reply
}

const labelJobs = "slurm_load_jobs error"

func (s *session) showJobs(ctx context.Context, args []string) error {
	var (
		filter api.JobFilter
		ref    jobref.Ref
		err    error
	)
	if len(args) > 0 {
		if ref, err = jobref.Parse(args[0]); err != nil || ref.Step != "" {
			return cli.Failf("scontrol_print_job error: %v", api.ErrInvalidJobID)
		}
		filter.IDs = []api.Value{api.Value(args[0])}
	}
	reply := s.jobs(ctx, filter)
	switch {
	case reply == nil:
	case len(reply.Jobs) > 0:
		for i := range reply.Jobs {
			s.print(jobRecord(&reply.Jobs[i], reply.Time, s.details))
		}
	case len(args) == 0:
		s.note("No jobs in the system")
	case ref.Tasks != nil && s.exists(ctx, ref.ID):
		s.notFound("Job", args[0])
	default:
		s.refuse(labelJobs+": ", api.ErrInvalidJobID, "")
	}
	return nil
}

// exists tells an array that lacks a task from one that has gone, which pollers wait for.
func (s *session) exists(ctx context.Context, id uint64) bool {
	reply := s.jobs(ctx, api.JobFilter{IDs: []api.Value{api.Value(strconv.FormatUint(id, 10))}})
	return reply != nil && len(reply.Jobs) > 0
}

func jobRecord(job *api.Job, now int64, details bool) record {
	var r record
	spec, owner := &job.Spec, &job.Owner
	if het := job.Het; het != nil {
		r.add("JobId=%d HetJobId=%d HetJobOffset=%d JobName=%s", job.JobID, het.JobID, het.Offset, spec.Name)
		r.add("HetJobIdSet=%s", describe.HetIDs(het))
	} else {
		r.add("JobId=%d%s JobName=%s", job.JobID, arrayWords(job.Array), spec.Name)
	}
	r.add("UserId=%s(%d) GroupId=%s(%d) MCS_label=N/A", owner.User, owner.UID, owner.Group, owner.GID)
	r.add("Priority=%d Nice=%d Account=%s QOS=%s%s", job.Priority, spec.Nice, orNull(spec.Account), orNull(spec.QOS), optional("WCKey", spec.WCKey))
	reason := strings.ReplaceAll(cmp.Or(job.Reason, "None"), " ", "_")
	r.add("JobState=%s Reason=%s Dependency=%s", job.State, reason, orNull(job.Dependency))
	r.add("Requeue=%s Restarts=%d BatchFlag=%d Reboot=0 ExitCode=%s", bit(spec.Requeue), job.Restarts, describe.BatchFlag(job), describe.Exit(job.Exit))
	if details {
		r.add("DerivedExitCode=%s", describe.Exit(job.DerivedExit))
	}
	r.addTimes(job, now)
	r.addResources(job, details)
	r.add("Command=%s", describe.Command(job))
	r.add("WorkDir=%s", spec.WorkDir)
	r.addSet("AdminComment=%s ", spec.AdminComment)
	r.addSet("SystemComment=%s ", job.SystemComment)
	r.addSet("Comment=%s ", spec.Comment)
	r.addSet("Container=%s ContainerID=(null)", spec.Container)
	if describe.BatchFlag(job) == 1 {
		paths := iopattern.ForJob(job)
		r.add("StdErr=%s", paths.StdErr)
		r.add("StdIn=%s", paths.StdIn)
		r.add("StdOut=%s", paths.StdOut)
	}
	if switches := spec.Resources.Switches; switches > 0 {
		r.add("Switches=%d@%s", switches, timespec.Long(int64(spec.SwitchWait)))
	}
	r.addGresRequests(&job.Spec.Resources)
	if spec.MailType != "" {
		r.add("MailUser=%s MailType=%s", cmp.Or(spec.MailUser, owner.User), spec.MailType)
	}
	return r
}

func arrayWords(array *api.ArrayPart) string {
	if array == nil {
		return ""
	}
	tasks, throttle := jobref.AbridgeTasks(array, 0), choose(array.Throttle > 0, strconv.Itoa(array.Throttle), "")
	return fmt.Sprintf(" ArrayJobId=%d ArrayTaskId=%s%s", array.JobID, tasks, optional("ArrayTaskThrottle", throttle))
}

func (r *record) addGresRequests(asked *api.Resources) {
	r.addSet("CpusPerTres=%s", describe.PerGPU(asked.CPUsPerGPU, ""))
	r.addSet("MemPerTres=%s", describe.PerGPU(asked.MemPerGPU, ""))
	r.addSet("TresPerJob=%s", describe.GresRequest(asked.GresPerJob, ""))
	r.addSet("TresPerNode=%s", describe.GresRequest(asked.GresPerNode, ""))
	r.addSet("TresPerSocket=%s", describe.GresRequest(asked.GresPerSocket, ""))
	r.addSet("TresPerTask=%s", describe.GresRequest(asked.GresPerTask, ""))
}

func (r *record) addTimes(job *api.Job, now int64) {
	spec := &job.Spec
	r.add("RunTime=%s TimeLimit=%s TimeMin=%s", timespec.Long(describe.RunTime(job, now)), limit(spec.TimeLimit, "Partition_Limit"), limit(spec.TimeMin, "N/A"))
	r.add("SubmitTime=%s EligibleTime=%s", timespec.Stamp(job.SubmitTime), timespec.Stamp(job.EligibleTime))
	r.add("AccrueTime=%s", timespec.Stamp(job.EligibleTime))
	r.add("StartTime=%s EndTime=%s Deadline=%s", timespec.Stamp(job.StartTime), timespec.Stamp(job.EndTime), stamp(spec.Deadline, "N/A"))
	// The reason for a pending job is worked out when someone asks.
	evaluated := now
	if job.State != api.Pending {
		evaluated = job.StartTime
	}
	if job.PreemptTime != 0 {
		r.add("PreemptTime=%s", timespec.Stamp(job.PreemptTime))
	}
	r.add("SuspendTime=%s SecsPreSuspend=%d LastSchedEval=%s Scheduler=%s", stamp(job.SuspendTime, "None"),
		max(0, job.SuspendTime-job.StartTime-job.SuspendedSeconds), timespec.Stamp(evaluated), choose(job.Backfilled, "Backfill", "Main"))
}

func (r *record) addResources(job *api.Job, details bool) {
	asked := &job.Spec.Resources
	r.add("Partition=%s AllocNode:Sid=%s:0", job.Partition, orNull(job.Spec.SubmitHost))
	r.add("ReqNodeList=%s ExcNodeList=%s", orNull(asked.Required), orNull(asked.Excluded))
	r.add("NodeList=%s%s", job.NodeList, optional("SchedNodeList", job.PlannedNodes))
	nodes := strconv.Itoa(job.Nodes)
	if len(job.Shares) > 0 {
		r.add("BatchHost=%s", job.Shares[0].Node)
	} else if asked.MaxNodes > 0 {
		nodes += "-" + strconv.Itoa(asked.MaxNodes)
	}
	r.add("NumNodes=%s NumCPUs=%d NumTasks=%d CPUs/Task=%d ReqB:S:C:T=0:0:*:*", nodes, job.CPUs, describe.Tasks(job), max(asked.CPUsPerTask, 1))
	if total := describe.JobTRES(job).Format(memsize.Style{}); len(job.Shares) == 0 {
		r.add("ReqTRES=%s", total)
		r.add("AllocTRES=%s", describe.Null)
	} else {
		r.add("ReqTRES=%s", describe.RequestedTRES(job).Format(memsize.Style{}))
		r.add("AllocTRES=%s", total)
	}
	r.add("Socks/Node=* NtasksPerN:B:S:C=%d:0:*:* CoreSpec=*", asked.TasksPerNode)
	if details && len(job.Shares) > 0 {
		r.add("JOB_GRES=%s", orNull(gres.Format(placement.SizeOf(job.Shares).Gres)))
		for _, share := range job.Shares {
			// Only the node knows which CPUs they are, so these ids just count them.
			ids := choose(share.CPUs > 1, fmt.Sprint("0-", share.CPUs-1), "0")
			r.add("  Nodes=%s CPU_IDs=%s Mem=%d GRES=%s", share.Node, ids, share.Mem, describe.Grants(share.Gres))
		}
	}
	memory := choose(asked.MemPerCPU > 0, "MinMemoryCPU="+size(asked.MemPerCPU), "MinMemoryNode="+size(asked.MemPerNode))
	r.add("MinCPUsNode=%d %s MinTmpDiskNode=%s", describe.MinCPUsPerNode(job), memory, size(asked.TmpDisk))
	r.add("Features=%s%s DelayBoot=00:00:00", orNull(asked.Constraint), optional("Prefer", asked.Prefer))
	r.addSet("Reservation=%s", job.Spec.Reservation)
	r.add("OverSubscribe=%s Contiguous=0 Licenses=%s Network=(null)", describe.OverSubscribe(job), describe.Licenses(job))
}

func (s *session) completing(ctx context.Context, _ []string) error {
	reply := s.jobs(ctx, api.JobFilter{States: []api.JobState{api.Completing}})
	if reply == nil {
		return nil
	}
	for i := range reply.Jobs {
		job := &reply.Jobs[i]
		fmt.Fprintf(s.env.Stdout, "JobId=%d EndTime=%s CompletingTime=%s Nodes(COMPLETING)=%s \n",
			job.JobID, timespec.Stamp(job.EndTime), timespec.Long(max(reply.Time-job.EndTime, 0)), job.NodeList)
	}
	return nil
}
