package clickhouse

import (
	"context"
	"math"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// never stands for a time that has not come, so that it is later than any period.
const never = math.MaxUint32

// Attempt is one attempt at a job, as of one frame of the log. The job's StartTime and EndTime are
// facts, and zero until then.
type Attempt struct {
	api.Record
	Sequence uint64
	// ScriptHash and EnvHash name the job's payloads, whether or not they are kept.
	ScriptHash, EnvHash string
}

// key is the sorting key of job_rows, and the start of that of step_rows.
type key struct {
	lead            uint64
	place, restarts uint32
}

func keyOf(job *api.Job) key {
	k := key{lead: job.JobID, place: math.MaxUint32, restarts: uint32(job.Restarts)}
	if job.Het != nil {
		k.lead, k.place = job.Het.JobID, uint32(job.Het.Offset)
	} else if job.Array != nil && job.Array.JobID != job.JobID {
		k.lead, k.place = job.Array.JobID, uint32(job.JobID-job.Array.JobID)
	}
	return k
}

const jobColumns = ` (lead_id, place, restarts, log_sequence, job_id, array_task_id, array_tasks, job_count, het_size,
	user, uid, group_name, gid, name, account, qos, wckey, partition, state, reason, exit_code, exit_signal,
	derived_exit_code, derived_exit_signal,
	submit_time, eligible_time, start_time, end_time, suspend_time, suspended_seconds, time_limit, priority, backfilled,
	nodes, cpus, mem_mib, node_names, features, licenses, gres, billing, hourly_cost, reservation, gpu_joules,
	comment, work_dir, submit_line, script_hash, env_hash, record)`

// WriteJobs stores what History and the jobs view show of the attempts.
func (db *DB) WriteJobs(ctx context.Context, attempts []*Attempt) error {
	var record []byte
	var row []any
	return insert(ctx, db, "job_rows"+db.suffix+jobColumns, attempts, func(a *Attempt) []any {
		record, _ = a.MarshalMsg(record[:0]) // Only interface fields can fail, and there are none.
		job, spec, k := &a.Job, &a.Job.Spec, keyOf(&a.Job)
		task, tasks, count := arrayValues(job.Array)
		// Pointers go into the row as they are, where each string would be copied to the heap.
		row = append(row[:0],
			k.lead, k.place, k.restarts, a.Sequence, job.JobID, task, tasks, count, hetSize(job.Het),
			&job.Owner.User, job.Owner.UID, &job.Owner.Group, job.Owner.GID, &spec.Name, &spec.Account, &spec.QOS, &spec.WCKey,
			&job.Partition, (*string)(&job.State), &job.Reason, int32(job.Exit.Code), int32(job.Exit.Signal),
			int32(job.DerivedExit.Code), int32(job.DerivedExit.Signal),
			moment(job.SubmitTime), moment(job.EligibleTime), moment(job.StartTime), moment(job.EndTime),
			moment(job.SuspendTime), job.SuspendedSeconds, int64(spec.TimeLimit), job.Priority, job.Backfilled,
			uint32(job.Nodes), uint32(job.CPUs), job.Mem, api.NodeNames(job.Shares), spec.Resources.Constraint, licenseCounts(spec.Licenses),
			gresCounts(job), job.Billed(), job.HourlyCost, spec.Reservation, joules(a.Usage),
			&spec.Comment, &spec.WorkDir, &spec.SubmitLine, &a.ScriptHash, &a.EnvHash, &record,
		)
		return row
	})
}

func joules(usage *api.Usage) int64 {
	if usage == nil || usage.Metered == nil || usage.Metered.GPUMillijoules == nil {
		return 0
	}
	return *usage.Metered.GPUMillijoules / 1000
}

func moment(unix int64) uint32 {
	if unix <= 0 {
		return never
	}
	return uint32(min(unix, never))
}

// arrayValues gives the task of a single one or -1, the tasks of a waiting record, and their number.
func arrayValues(part *api.ArrayPart) (task int64, tasks string, count uint32) {
	if part == nil {
		return -1, "", 1
	}
	if part.Task != nil {
		return int64(*part.Task), "", 1
	}
	if set, err := taskset.Parse(part.Tasks); err == nil {
		count = uint32(set.Len())
	}
	return -1, part.Tasks, count
}

func hetSize(part *api.HetPart) uint32 {
	if part == nil {
		return 0
	}
	return uint32(part.Size)
}

func licenseCounts(licenses []api.License) map[string]uint32 {
	if len(licenses) == 0 {
		return nil
	}
	counts := make(map[string]uint32, len(licenses))
	for _, license := range licenses {
		counts[license.Name] += uint32(license.Count)
	}
	return counts
}

// gresCounts has each resource under its name, and under NAME:TYPE too. For a job that has run it has
// all that the job held, whether or not that counts as TRES.
func gresCounts(job *api.Job) map[string]int64 {
	amounts := job.Gres
	if len(job.Shares) > 0 {
		amounts = placement.SizeOf(job.Shares).Gres
	}
	if len(amounts) == 0 {
		return nil
	}
	counts := map[string]int64{}
	for _, a := range amounts {
		if counts[a.Name] += a.Count; a.Type != "" {
			counts[gres.Label(a.Name, a.Type)] += a.Count
		}
	}
	return counts
}
