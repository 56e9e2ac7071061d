package clickhouse

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// conditions is a request as SQL. Only constants go into the text, and every value is a parameter.
type conditions struct {
	// fixed are on columns that all rows of an attempt share, so they may be tested before the
	// latest row is picked. The others must be tested after.
	fixed, latest []string
	params        []any
}

// param returns the placeholder of a new parameter.
func (c *conditions) param(sqlType string, value any) string {
	name := "p" + strconv.Itoa(len(c.params))
	c.params = append(c.params, ch.Named(name, value))
	return "{" + name + ":" + sqlType + "}"
}

// anyOf returns the condition with the list in place of %s, or none for an empty list.
func (c *conditions) anyOf(condition string, list []string) []string {
	if len(list) == 0 {
		return nil
	}
	return []string{fmt.Sprintf(condition, c.param("Array(String)", list))}
}

func (c *conditions) within(column string, r *api.Range) []string {
	if r == nil {
		return nil
	}
	bound := func(n int) string {
		if n == api.Unlimited {
			n = math.MaxInt
		}
		return c.param("Int64", n)
	}
	return []string{column + " BETWEEN " + bound(r.Min) + " AND " + bound(r.Max)}
}

// wckeyIn also finds a default wckey, which is marked with a star.
const wckeyIn = "(lowerUTF8(wckey) IN %[1]s OR trim(LEADING '*' FROM lowerUTF8(wckey)) IN %[1]s)"

func conditionsOf(req *api.HistoryRequest, ids selection, from key, now int64) (*conditions, error) {
	filter, c := &req.Filter, &conditions{}
	var nodes []string
	if filter.Nodes != "" {
		var err error
		if nodes, err = hostlist.Expand(filter.Nodes); err != nil {
			return nil, api.ErrInvalidNode.WithDetail("%v", err)
		}
	}
	c.fixed = slices.Concat(
		c.from(from, ""),
		ids.conditions(c),
		c.anyOf("(user IN %[1]s OR toString(uid) IN %[1]s)", filter.Users),
		c.anyOf("(group_name IN %[1]s OR toString(gid) IN %[1]s)", req.Groups))
	c.latest = slices.Concat(
		c.period(req, now),
		ids.taskBounds(c),
		c.anyOf("name IN %s", filter.Names),
		c.anyOf("hasAny(splitByChar(',', partition), %s)", filter.Partitions),
		c.anyOf("lowerUTF8(account) IN %s", lower(filter.Accounts)),
		c.anyOf("lowerUTF8(qos) IN %s", lower(filter.QOS)),
		c.anyOf(wckeyIn, lower(filter.WCKeys)),
		c.anyOf("reservation IN %s", filter.Reservations),
		c.anyOf("if(reason = '', 'none', lowerUTF8(reason)) IN %s", lower(req.Reasons)),
		c.anyOf("hasAny(mapKeys(licenses), %s)", filter.Licenses),
		c.anyOf("arrayExists(node -> node IN %s, node_names)", nodes),
		c.anyOf("hasAll(splitByRegexp('[][&|,()]|[*][0-9]+', features), %s)", req.Constraints),
		c.within("nodes", req.NodeCount),
		c.within("cpus", req.CPUCount),
		c.within("if(time_limit < 0, 9223372036854775807, time_limit)", req.TimeLimit))
	if req.Backfilled != nil {
		c.latest = append(c.latest, "notEmpty(node_names)", "backfilled = "+c.param("Bool", *req.Backfilled))
	}
	return c, nil
}

// from is spelled out because the primary index cannot use a comparison of tuples. The rows of the
// first attempt must also meet what also adds.
func (c *conditions) from(k key, also string) []string {
	if k == (key{}) {
		return nil
	}
	return []string{fmt.Sprintf("(lead_id > %[1]s OR lead_id = %[1]s AND (place > %[2]s OR place = %[2]s AND (restarts > %[3]s OR restarts = %[3]s%[4]s)))",
		c.param("UInt64", k.lead), c.param("UInt32", k.place), c.param("UInt32", k.restarts), also)}
}

// period follows sacct: a job must have been eligible, or in one of the states, at some time in it.
func (c *conditions) period(req *api.HistoryRequest, now int64) []string {
	if req.Until != 0 {
		now = req.Until
	}
	clamped := func(unix int64) string { return c.param("UInt32", min(max(unix, 0), never-1)) }
	since, until := clamped(req.Since), clamped(now)
	overlap := []string{"submit_time <= " + until, "end_time >= " + since}
	if len(req.Filter.States) == 0 {
		if len(req.Filter.IDs) > 0 {
			return overlap
		}
		return append(overlap, "eligible_time <= "+until)
	}
	var inState, others []string
	for _, state := range slices.Compact(slices.Sorted(slices.Values(req.Filter.States))) {
		switch state {
		case api.Pending:
			inState = append(inState, "eligible_time <= "+until+" AND least(start_time, end_time) > "+since)
		case api.Running:
			inState = append(inState, "notEmpty(node_names) AND start_time <= "+until+" AND end_time > "+since+
				" AND (state != 'SUSPENDED' OR suspend_time > "+since+")")
		case api.Suspended: // Only the end of the last suspension is kept.
			inState = append(inState, "start_time <= "+until+" AND (state = 'SUSPENDED' OR suspended_seconds > 0 AND suspend_time > "+since+")")
		default:
			others = append(others, string(state))
		}
	}
	inState = append(inState, c.anyOf("state IN %s AND (end_time <= "+until+" OR state = 'COMPLETING')", others)...)
	return append(overlap, "("+strings.Join(inState, " OR ")+")")
}

func (c *conditions) String() string {
	where := " WHERE " + strings.Join(c.latest, " AND ")
	if len(c.fixed) == 0 {
		return where
	}
	return " PREWHERE " + strings.Join(c.fixed, " AND ") + where
}

func lower(list []string) []string {
	lowered := make([]string, len(list))
	for i, text := range list {
		lowered[i] = strings.ToLower(text)
	}
	return lowered
}
