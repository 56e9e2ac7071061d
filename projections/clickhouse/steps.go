package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// batchNumber sorts the script before the steps that it launches.
const batchNumber = -1

// StepRow is one step of an attempt, as of one frame of the log.
type StepRow struct {
	key      key
	number   int64
	jobID    uint64
	user     string
	sequence uint64
	step     api.Step
}

// StepRow makes the row of one of the attempt's steps.
func (a *Attempt) StepRow(step api.Step) *StepRow {
	number := numberOf(&step)
	if number == batchNumber && step.StepID != api.BatchStep {
		// An imported job has other steps with names, such as "extern", and each needs a key of its own.
		number -= 1 + int64(slices.IndexFunc(a.Steps, func(other api.Step) bool { return other.StepID == step.StepID }))
	}
	return &StepRow{key: keyOf(&a.Job), number: number, jobID: a.Job.JobID, user: a.Job.Owner.User, sequence: a.Sequence, step: step}
}

func numberOf(step *api.Step) int64 {
	number, err := strconv.ParseInt(step.StepID, 10, 64)
	if err != nil {
		return batchNumber
	}
	return number
}

const stepColumns = ` (lead_id, place, restarts, number, log_sequence, job_id, step_id, user, name, state, exit_code, exit_signal,
	start_time, end_time, suspend_time, suspended_seconds, node_list, nodes, cpus, mem_mib, tasks,
	user_micros, system_micros, max_rss_bytes, read_bytes, write_bytes,
	task_min_micros, task_max_micros, task_max_rss_bytes, task_sum_rss_bytes, max_rss_node, max_rss_task, record,
	gpus, gpu_busy_millis, gpu_watched_millis, gpu_mem_bytes, gpu_millijoules, net_in_bytes, net_out_bytes, fabric_in_bytes, fabric_out_bytes)`

// WriteSteps stores what the steps view shows, and what History shows of a job whose steps are kept apart.
func (db *DB) WriteSteps(ctx context.Context, rows []*StepRow) error {
	var record []byte
	return insert(ctx, db, "step_rows"+db.suffix+stepColumns, rows, func(r *StepRow) []any {
		s := &r.step
		record, _ = s.MarshalMsg(record[:0]) // Only interface fields can fail, and there are none.
		usage, tasks := cmp.Or(s.Usage, &api.Usage{}), cmp.Or(s.TaskUsage(), &api.TaskUsage{})
		cpu, rss := &tasks.CPUMicros, &tasks.RSSBytes
		metered, watched := cmp.Or(usage.Metered, &api.Metered{}), (*int64)(nil)
		if metered.GPUBusyMillis != nil {
			watched = &metered.GPUWatchedMillis
		}
		network, fabric := countsOf(metered.Network), countsOf(metered.Fabric)
		return []any{
			r.key.lead, r.key.place, r.key.restarts, r.number, r.sequence, r.jobID, s.StepID, r.user, s.Name, string(s.State),
			int32(s.Exit.Code), int32(s.Exit.Signal), moment(s.StartTime), moment(s.EndTime), moment(s.SuspendTime), s.SuspendedSeconds,
			s.NodeList, uint32(s.Nodes), uint32(s.CPUs), s.Mem, uint32(s.Tasks),
			usage.UserMicros, usage.SystemMicros, usage.MaxRSSBytes, usage.ReadBytes, usage.WriteBytes,
			cpu.Min.Value, cpu.Max.Value, rss.Max.Value, rss.Sum, rss.Max.Node, uint32(rss.Max.Rank), record,
			gres.Total(s.Gres, api.GPU), metered.GPUBusyMillis, watched, metered.GPUMemBytes, metered.GPUMillijoules,
			network.inBytes, network.outBytes, fabric.inBytes, fabric.outBytes,
		}
	})
}

// addSteps gives the page's records the steps that are kept apart. Where they do not all fit, the
// page ends in the middle of a job.
func (db *DB) addSteps(ctx context.Context, p *page) error {
	if len(p.records) > 0 && p.from.step > 0 && keyOf(&p.records[0].Job) == p.from.key {
		p.records[0].Continued, p.records[0].Steps = true, nil
	}
	where, f := stepConditions(p), stepFiller{page: p, at: -1}
	if where == nil {
		return nil
	}
	rows, err := db.conn.Query(ctx, "SELECT lead_id, place, restarts, record FROM step_rows FINAL"+where.String()+
		" ORDER BY lead_id, place, restarts, number LIMIT "+strconv.Itoa(pageSteps+1), where.params...)
	if err != nil {
		return err
	}
	for err == nil && !f.full && rows.Next() {
		var (
			of      key
			encoded []byte
		)
		if err = rows.Scan(&of.lead, &of.place, &of.restarts, &encoded); err == nil {
			err = f.add(of, encoded)
		}
	}
	f.advance(key{})
	return errors.Join(err, rows.Close())
}

// stepConditions select the steps that the page lacks, or are nil if it lacks none.
func stepConditions(p *page) *conditions {
	var leads, places, restarts []uint64
	for i := range p.records {
		if k := keyOf(&p.records[i].Job); p.records[i].StepsApart > 0 {
			leads, places, restarts = append(leads, k.lead), append(places, uint64(k.place)), append(restarts, uint64(k.restarts))
		}
	}
	if leads == nil {
		return nil
	}
	c := &conditions{}
	list := func(numbers []uint64) string { return c.param("Array(UInt64)", numbers) }
	c.fixed = append(c.from(p.from.key, " AND number >= "+c.param("Int64", p.from.step)),
		"lead_id IN "+list(leads), "place IN "+list(places), "number >= 0")
	c.latest = []string{fmt.Sprintf("(lead_id, place, restarts) IN (SELECT arrayJoin(arrayZip(%s, %s, %s)))", list(leads), list(places), list(restarts))}
	return c
}

// stepFiller merges step rows into a page. Both are in the order of their keys.
type stepFiller struct {
	page *page
	// at is the record that is being filled. The counts include it and all before it.
	at, steps, bytes int
	full             bool
}

func (f *stepFiller) add(of key, encoded []byte) error {
	var step api.Step
	if _, err := step.UnmarshalMsg(encoded); err != nil {
		return fmt.Errorf("a step's record is damaged: %w", err)
	}
	if f.advance(of); f.full {
		return nil
	}
	record := &f.page.records[f.at]
	f.steps, f.bytes = f.steps+1, f.bytes+jsonBound(encoded)
	switch {
	case f.steps == 1 && f.at == 0 || f.steps <= pageSteps && f.bytes <= pageBytes:
		record.Steps = append(record.Steps, step)
	case numberOf(&step) == 0:
		f.end(f.at, cursor{key: of})
	default:
		f.end(f.at+1, cursor{of, numberOf(&step)})
	}
	return nil
}

// advance moves on to the record with the given key, or else to the last, if there is room.
func (f *stepFiller) advance(to key) {
	p := f.page
	for !f.full && f.at+1 < len(p.records) && (f.at < 0 || keyOf(&p.records[f.at].Job) != to) {
		f.at++
		if f.bytes += p.sizes[f.at]; f.bytes > pageBytes && f.at > 0 {
			f.end(f.at, cursor{key: keyOf(&p.records[f.at].Job)})
		}
	}
}

func (f *stepFiller) end(records int, next cursor) {
	f.page.records, f.page.next, f.full = f.page.records[:records], next.String(), true
}
