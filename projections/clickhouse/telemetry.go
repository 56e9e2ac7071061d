package clickhouse

import (
	"context"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// activityQuery takes each job's last sample on each node, with the GPUs' samples of the same moment.
const activityQuery = `SELECT job_id, any(user), any(account), count(), sum(cpus), toNullable(toFloat64(sum(mem))),
	sum(gpus), sum(busy), toNullable(toFloat64(sum(gpu_mem))), sum(watts), sum(in_rate), sum(out_rate)
FROM (
	SELECT job_id, node, time, user, account, cpu_seconds / seconds AS cpus, mem_bytes AS mem,
		coalesce(net_in_bytes + fabric_in_bytes, net_in_bytes, fabric_in_bytes) / seconds AS in_rate,
		coalesce(net_out_bytes + fabric_out_bytes, net_out_bytes, fabric_out_bytes) / seconds AS out_rate
	FROM job_samples WHERE time >= toDateTime(SINCE) AND (empty(USERS) OR has(USERS, user))
	ORDER BY time DESC LIMIT 1 BY job_id, node
) AS j LEFT JOIN (
	SELECT job_id, node, time, sum(share) AS gpus, sum(s.busy) AS busy, sum(mem_bytes) AS gpu_mem, sum(joules / nullIf(seconds, 0)) AS watts
	FROM gpu_samples AS s WHERE time >= toDateTime(SINCE) AND job_id > 0 GROUP BY job_id, node, time
) AS g USING (job_id, node, time)
GROUP BY job_id ORDER BY job_id LIMIT `

// Activity returns the latest figures of the jobs that have been sampled since a time.
func (db *DB) Activity(ctx context.Context, users []string, since int64) (jobs []api.Activity, err error) {
	c := &conditions{}
	query := strings.NewReplacer("SINCE", c.param("Int64", since), "USERS", c.param("Array(String)", append([]string{}, users...))).Replace(activityQuery)
	err = db.each(ctx, query+strconv.Itoa(api.MaxActivities), c.params, func(scan func(...any) error) error {
		var (
			a     api.Activity
			nodes uint64
		)
		err := scan(&a.JobID, &a.User, &a.Account, &nodes, &a.CPUs, &a.MemBytes, &a.GPUs, &a.BusyGPUs, &a.GPUMemBytes, &a.GPUWatts, &a.InRate, &a.OutRate)
		a.Nodes = int(nodes)
		jobs = append(jobs, a)
		return err
	})
	return jobs, err
}

// IdleGPUs adds up the hours for which jobs held GPUs.
func (db *DB) IdleGPUs(ctx context.Context, req *api.IdleGPUsRequest) (all []api.GPUHours, err error) {
	c := &conditions{}
	key := func(wanted bool, column string) string {
		if wanted {
			return "toString(" + column + ")"
		}
		return "materialize('')"
	}
	query := "SELECT " + key(req.ByUser, "user") + " AS who, " + key(req.ByAccount, "account") + ` AS whose, uniqExact(job_id),
		sum(held_seconds) / 3600, sum(measured_seconds) / 3600, ifNull(sum(busy_seconds), 0) / 3600, sum(idle_seconds) / 3600 AS idle
		FROM gpu_hours WHERE job_id > 0 AND toInt64(hour) >= ` + c.param("Int64", req.Since) + " AND toInt64(hour) < " + c.param("Int64", req.Until) +
		" GROUP BY who, whose ORDER BY idle DESC, who, whose LIMIT " + strconv.Itoa(api.MaxActivities)
	err = db.each(ctx, query, c.params, func(scan func(...any) error) error {
		all = append(all, api.GPUHours{})
		h := &all[len(all)-1]
		return scan(&h.User, &h.Account, &h.Jobs, &h.Held, &h.Measured, &h.Busy, &h.Idle)
	})
	return all, err
}

// samplesQuery averages each node, and each GPU, over a step of time, and then adds them up.
const samplesQuery = `WITH (SELECT toInt64(greatest(ceil(max(seconds) - 0.5), ceil(dateDiff('second', min(time), max(time)) / POINTS), 1))
	FROM job_samples WHERE WANTED) AS step
SELECT assumeNotNull(moment), cpus, mem, busy, gpu_mem, in_rate, out_rate FROM (
	SELECT moment, sum(c) AS cpus, sum(m) AS mem, sum(i) AS in_rate, sum(o) AS out_rate FROM (
		SELECT toInt64(intDiv(toUnixTimestamp(time), step) * step) AS moment, avg(cpu_seconds / nullIf(seconds, 0)) AS c, avg(mem_bytes) AS m,
			avg(coalesce(net_in_bytes + fabric_in_bytes, net_in_bytes, fabric_in_bytes) / nullIf(seconds, 0)) AS i,
			avg(coalesce(net_out_bytes + fabric_out_bytes, net_out_bytes, fabric_out_bytes) / nullIf(seconds, 0)) AS o
		FROM job_samples WHERE WANTED GROUP BY moment, node
	) GROUP BY moment
) AS j LEFT JOIN (
	SELECT moment, sum(b) AS busy, sum(m) AS gpu_mem FROM (
		SELECT toInt64(intDiv(toUnixTimestamp(time), step) * step) AS moment, avg(s.busy) AS b, avg(mem_bytes) AS m
		FROM gpu_samples AS s WHERE WANTED GROUP BY moment, node, gpu
	) GROUP BY moment
) AS g USING moment ORDER BY moment`

// Samples returns what a job used over time.
func (db *DB) Samples(ctx context.Context, job uint64, sight *Sight) ([]api.SamplePoint, error) {
	c, points := &conditions{}, []api.SamplePoint{}
	wanted := "job_id > 0 AND job_id = " + c.param("UInt64", job) + " AND " + sight.condition(c)
	query := strings.NewReplacer("WANTED", wanted, "POINTS", strconv.Itoa(api.MaxSamplePoints-2)).Replace(samplesQuery)
	err := db.each(ctx, query, c.params, func(scan func(...any) error) error {
		points = append(points, api.SamplePoint{})
		p := &points[len(points)-1]
		return scan(&p.Time, &p.CPUs, &p.MemBytes, &p.BusyGPUs, &p.GPUMemBytes, &p.InRate, &p.OutRate)
	})
	return points, err
}
