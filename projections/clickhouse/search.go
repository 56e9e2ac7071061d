package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Sight narrows a query to one user's jobs, and to those of some accounts. Nil sees all.
type Sight struct {
	User     string
	Accounts []string
}

func (s *Sight) condition(c *conditions) string {
	if s == nil {
		return "true"
	}
	return "(user = " + c.param("String", s.User) + " OR has(" + c.param("Array(String)", append([]string{}, s.Accounts...)) + ", account))"
}

// rowColumns are those of an api.SearchRow, in its order. Each is what a search may be ordered by.
var rowColumns = [...]struct{ name, sql string }{
	{"job_id", "job_id"},
	{"label", `multiIf(array_tasks != '', concat(toString(lead_id), '_[', left(array_tasks, 64), ']'),
		array_task_id >= 0, concat(toString(lead_id), '_', toString(array_task_id)),
		het_size > 0, concat(toString(lead_id), '+', toString(place)), toString(job_id))`},
	{"name", "leftUTF8(name, 200)"},
	{"user", "user"},
	{"account", "account"},
	{"partition", "partition"},
	{"state", "state"},
	{"exit_code", "toInt64(exit_code)"},
	{"submit_time", "toInt64(submit_time)"},
	{"start_time", "toInt64(if(ran, start_time, 0))"},
	{"end_time", "toInt64(if(end_time = 4294967295, 0, end_time))"},
	{"nodes", "toInt64(nodes)"},
	{"cpus", "toInt64(cpus)"},
	{"gpus", "gres['gpu']"},
	{"cpu_hours", "cpus * hours"},
	{"gpu_hours", "gres['gpu'] * hours"},
}

// search is a SearchRequest as SQL.
type search struct {
	conditions
	// with defines, for an attempt, when it ran within the period (began, ended) and for how many hours.
	with string
}

func newSearch(req *api.SearchRequest, sight *Sight, now int64) *search {
	s, filter := &search{}, &req.Filter
	since, until := s.param("Int64", req.Since), s.param("Int64", req.Until)
	s.with = "WITH notEmpty(node_names) AS ran, least(toInt64(end_time), " + s.param("Int64", now) + `) AS stopped,
		greatest(toInt64(start_time), ` + since + ") AS began, least(stopped, " + until + `) AS ended,
		greatest(1 - (suspended_seconds + if(state = 'SUSPENDED', stopped - suspend_time, 0)) / greatest(stopped - start_time, 1), 0) AS awake,
		if(ran, greatest(ended - began, 0) * awake / 3600, 0) AS hours `
	var states []string
	for _, state := range filter.States {
		states = append(states, string(state))
	}
	s.fixed = s.anyOf("user IN %s", filter.Users)
	s.latest = slices.Concat([]string{"submit_time < " + until, "end_time >= " + since, sight.condition(&s.conditions)},
		s.anyOf("lowerUTF8(account) IN %s", lower(filter.Accounts)), s.anyOf("hasAny(splitByChar(',', partition), %s)", filter.Partitions),
		s.anyOf("lowerUTF8(qos) IN %s", lower(filter.QOS)), s.anyOf("name IN %s", filter.Names), s.anyOf("state IN %s", states))
	if req.Text != "" {
		s.latest = append(s.latest, s.anyOf("positionCaseInsensitiveUTF8(name, %s[1]) > 0", []string{req.Text})...)
	}
	return s
}

// Search finds attempts, and sums them up if asked. A fault in req is an *api.Error.
func (db *DB) Search(ctx context.Context, req *api.SearchRequest, sight *Sight, now int64) (*api.SearchReply, error) {
	reply := &api.SearchReply{Rows: []api.SearchRow{}}
	err := db.searchRows(ctx, newSearch(req, sight, now), req, reply)
	if err != nil || !req.Totals {
		return reply, err
	}
	s, totals := newSearch(req, sight, now), new(api.SearchTotals)
	err = db.conn.QueryRow(ctx, s.with+`SELECT count(), toUInt64(uniqExact(job_id) + sum(greatest(job_count, 1) - 1)), uniqExact(user),
		sum(cpus * hours), sum(gres['gpu'] * hours) FROM job_rows FINAL`+s.String(), s.params...).
		Scan(&totals.Records, &totals.Jobs, &totals.Users, &totals.CPUHours, &totals.GPUHours)
	if reply.Totals = totals; err == nil {
		reply.Days, err = db.searchDays(ctx, newSearch(req, sight, now), req.Zone)
	}
	return reply, err
}

func (db *DB) searchRows(ctx context.Context, s *search, req *api.SearchRequest, reply *api.SearchReply) error {
	order, err := searchOrder(req.Order)
	if err != nil || req.Limit == 0 {
		return err
	}
	from, err := parseCursor(req.After)
	if err != nil {
		return err
	}
	s.fixed = append(s.fixed, s.from(from.key, "")...)
	columns := "lead_id, place, restarts"
	for _, column := range rowColumns {
		columns += ", " + column.sql
	}
	query := fmt.Sprintf("%sSELECT %s FROM job_rows FINAL%s ORDER BY %s LIMIT %d OFFSET %d", s.with, columns, s, order, req.Limit+1, req.Offset)
	return db.each(ctx, query, s.params, func(scan func(...any) error) error {
		var (
			k key
			r api.SearchRow
		)
		err := scan(&k.lead, &k.place, &k.restarts, &r.JobID, &r.Label, &r.Name, &r.User, &r.Account, &r.Partition, &r.State, &r.ExitCode,
			&r.SubmitTime, &r.StartTime, &r.EndTime, &r.Nodes, &r.CPUs, &r.GPUs, &r.CPUHours, &r.GPUHours)
		if len(reply.Rows) < req.Limit {
			reply.Rows = append(reply.Rows, r)
		} else if req.Order == "" {
			reply.Next = cursor{key: k}.String()
		}
		return err
	})
}

func searchOrder(order string) (string, error) {
	name, descending := strings.CutPrefix(order, "-")
	terms := []string{"lead_id", "place", "restarts"}
	i := slices.IndexFunc(rowColumns[:], func(column struct{ name, sql string }) bool { return column.name == name })
	switch {
	case order == "" || name == "job_id" || name == "label":
	case i < 0:
		return "", api.Errorf(api.CodeBadRequest, "A search cannot be ordered by %.40q", order)
	default:
		terms = slices.Insert(terms, 0, rowColumns[i].sql)
	}
	if descending {
		return strings.Join(terms, " DESC, ") + " DESC", nil
	}
	return strings.Join(terms, ", "), nil
}

// searchDays divides each attempt among the days on which it ran.
func (db *DB) searchDays(ctx context.Context, s *search, zone int) (days []api.SearchDay, err error) {
	east := s.param("Int64", zone)
	s.latest = append(s.latest, "ran", "ended >= began")
	query := s.with + ", arrayJoin(range(intDiv(began + " + east + ", 86400), intDiv(greatest(ended - 1, began) + " + east + ", 86400) + 1)) * 86400 - " + east + ` AS midnight,
		(least(ended, midnight + 86400) - greatest(began, midnight)) * awake / 3600 AS part
		SELECT toInt64(midnight), countIf(start_time >= greatest(midnight, began)), sum(cpus * part), sum(gres['gpu'] * part)
		FROM job_rows FINAL` + s.String() + " GROUP BY midnight ORDER BY midnight"
	err = db.each(ctx, query, s.params, func(scan func(...any) error) error {
		days = append(days, api.SearchDay{})
		day := &days[len(days)-1]
		return scan(&day.Start, &day.Started, &day.CPUHours, &day.GPUHours)
	})
	return days, err
}
