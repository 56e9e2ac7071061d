package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// report is a UsageRequest as SQL.
type report struct {
	conditions
	*api.UsageRequest
	since, until string
}

func newReport(req *api.UsageRequest, now int64) *report {
	r := &report{UsageRequest: req}
	r.since, r.until = r.param("Int64", req.Since), r.param("Int64", min(req.Until, now))
	return r
}

// count is how much of a resource a job holds.
func (r *report) count(name string) string {
	switch name = strings.ToLower(name); {
	case strings.HasPrefix(name, tres.GresPrefix):
		return "arraySum((k, v) -> if(lowerUTF8(k) = " + r.param("String", name[len(tres.GresPrefix):]) + ", v, 0), mapKeys(gres), mapValues(gres))"
	case strings.HasPrefix(name, tres.LicensePrefix):
		return "arraySum((k, v) -> if(lowerUTF8(k) = " + r.param("String", name[len(tres.LicensePrefix):]) + ", v, 0), mapKeys(licenses), mapValues(licenses))"
	}
	return cmp.Or(map[string]string{"cpu": "cpus", "mem": "mem_mib", "node": "nodes", "billing": "billing"}[name], "0")
}

// jobs selects columns, and the sums of each TRES, from the attempts that ran in the period. Only the
// total of an attempt's suspensions is kept, so they are spread over all of its run, as its energy is.
func (r *report) jobs(columns string, now int64, where []string) string {
	sums := make([]string, len(r.TRES))
	for i, name := range r.TRES {
		sums[i] = "toInt64(round(sum(" + r.count(name) + " * seconds)))"
	}
	return "WITH least(end_time, " + r.param("Int64", now) + `) AS ended, greatest(ended - start_time, 1) AS whole,
		greatest(least(ended, ` + r.until + ") - greatest(start_time, " + r.since + `), 0) / whole AS part,
		greatest(whole - suspended_seconds - if(state = 'SUSPENDED', ended - suspend_time, 0), 0) * part AS seconds
		SELECT ` + columns + "[" + strings.Join(sums, ", ") + "] FROM job_rows FINAL WHERE " + strings.Join(append(where,
		"notEmpty(node_names)", "submit_time <= "+r.until, "start_time <= "+r.until, "start_time < "+r.param("Int64", r.Until),
		"(end_time > "+r.since+" OR start_time >= "+r.since+")"), " AND ")
}

// Usage sums up what jobs held, and what the cluster had, in a period. The reply is never nil.
func (db *DB) Usage(ctx context.Context, req *api.UsageRequest, now int64) (*api.UsageReply, error) {
	reply, all := &api.UsageReply{}, newReport(req, now)
	filtered, err := db.usageRows(ctx, newReport(req, now), now, reply)
	if err == nil && filtered {
		query := all.jobs("", now, nil)
		err = db.conn.QueryRow(ctx, query, all.params...).Scan(&reply.Allocated)
	}
	if err == nil {
		err = db.capacity(ctx, newReport(req, now), reply)
	}
	return reply, err
}

func (db *DB) usageRows(ctx context.Context, r *report, now int64, reply *api.UsageReply) (filtered bool, err error) {
	where := slices.Concat(r.anyOf("user IN %s", r.Filter.Users), r.anyOf("lowerUTF8(account) IN %s", lower(r.Filter.Accounts)),
		r.anyOf("partition IN %s", r.Filter.Partitions), r.anyOf(wckeyIn, lower(r.Filter.WCKeys)))
	wckey, size := "materialize('')", "materialize(toInt64(0))"
	if r.ByWCKey {
		wckey = "wckey"
	}
	if r.BySize {
		size = "materialize(toInt64(" + r.count(r.TRES[0]) + "))"
	}
	query := r.jobs("account, user, "+wckey+" AS label, "+size+" AS size, count(), toInt64(sum(gpu_joules * part)), ", now, where)
	rows, err := db.conn.Query(ctx, query+" GROUP BY account, user, label, size ORDER BY account, user, label, size LIMIT "+strconv.Itoa(api.MaxUsageRows+1), r.params...)
	if err != nil {
		return false, err
	}
	for reply.Allocated = make([]int64, len(r.TRES)); err == nil && rows.Next(); {
		var row api.UsageRow
		err = rows.Scan(&row.Account, &row.User, &row.WCKey, &row.Size, &row.Jobs, &row.Joules, &row.Seconds)
		for i, seconds := range row.Seconds {
			reply.Allocated[i] += seconds
		}
		reply.Rows = append(reply.Rows, row)
	}
	if err = errors.Join(err, rows.Close()); err == nil && len(reply.Rows) > api.MaxUsageRows {
		err = api.Errorf(api.CodeTooLarge, "A report may have %d rows; name some accounts or users", api.MaxUsageRows)
	}
	return len(where) > 0, err
}

func (db *DB) capacity(ctx context.Context, r *report, reply *api.UsageReply) error {
	sums := func(condition string) string {
		each := make([]string, len(r.TRES))
		for i, name := range r.TRES {
			each[i] = "toInt64(sumIf(tres[" + r.param("String", strings.ToLower(name)) + "] * seconds, " + condition + "))"
		}
		return "[" + strings.Join(each, ", ") + "]"
	}
	query := "WITH greatest(least(toInt64(end_time), " + r.until + ") - greatest(toInt64(start_time), " + r.since + "), 0) AS seconds SELECT " +
		sums("state != '"+NodeAbsent+"'") + ", " + sums("state = '"+NodeDown+"'") + ", " + sums("state = '"+NodeMaintenance+"'") + " FROM node_periods"
	return db.conn.QueryRow(ctx, query, r.params...).Scan(&reply.Capacity, &reply.Down, &reply.Maintenance)
}
