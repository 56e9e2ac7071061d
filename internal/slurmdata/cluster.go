package slurmdata

import (
	"cmp"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Reservations lists reservations, and ChangedReservations the names of those that a request made or changed.
var (
	Reservations        = &Part[[]api.Reservation]{name: "reservations", kind: sync.OnceValue(reservationsKind)}
	ChangedReservations = &Part[[]string]{name: "reservations", kind: func() kind[[]string] { return list(object(of("name", text(), same[string]))) }}
)

func reservationsKind() kind[[]api.Reservation] {
	type r = api.Reservation
	return list(object(
		of("name", text(), func(r r) string { return r.Name }),
		of("start_time", measure(), func(r r) int64 { return r.StartTime }),
		of("end_time", measure(), func(r r) int64 { return r.EndTime }),
		of("flags", words(), func(r r) []string { return r.Flags }),
		of("node_list", text(), func(r r) string { return r.Nodes }),
		of("node_count", count(), func(r r) int {
			names, _ := hostlist.Expand(r.Nodes) // The cluster has made it.
			return len(names)
		}),
		of("core_count", count(), func(r r) int { return r.Cores }),
		of("partition", text(), func(r r) string { return r.Partition }),
		of("features", text(), func(r r) string { return r.Features }),
		of("licenses", text(), func(r r) string { return describe.LicenseList(r.Licenses) }),
		of("tres", text(), func(r r) string { return describe.ReservedTRES(&r) }),
		of("accounts", joined(), func(r r) []string { return r.Accounts }),
		of("groups", joined(), func(r r) []string { return r.Groups }),
		of("users", joined(), func(r r) []string { return r.Users }),
		blank[r]("burst_buffer", text()),
		blank[r]("max_start_delay", integer()),
		blank[r]("core_spec_cnt", integer()).old(),
		blank[r]("core_specializations", list(nothing())).modern(),
		blank[r]("watts", optional()),
		blank[r]("purge_completed.time", optional()).modern(),
	))
}

// Licenses lists licences.
var Licenses = &Part[[]describe.LicenseUse]{name: "licenses", kind: sync.OnceValue(func() kind[[]describe.LicenseUse] {
	type use = describe.LicenseUse
	return list(object(
		of("LicenseName", text(), func(l use) string { return l.Name }),
		of("Total", count(), func(l use) int { return l.Total }),
		of("Used", count(), func(l use) int { return l.Used }),
		of("Free", count(), use.Free),
		of("Reserved", count(), func(l use) int { return l.Reserved }),
		blank[use]("Remote", boolean()),
		blank[use]("LastConsumed LastDeficit LastUpdate", integer()).modern(),
	))
})}

// Ping is a host that has answered.
type Ping struct {
	Host string
	Took time.Duration
}

func pingFields() []fields[Ping] {
	return []fields[Ping]{
		of("hostname", text(), func(p Ping) string { return p.Host }),
		of("latency", integer(), func(p Ping) int64 { return p.Took.Microseconds() }).modern(),
		fixed[Ping]("responding primary", boolean(), true).modern(),
	}
}

// Pings is the controller's answer, and DatabasePings accounting's.
var (
	Pings = &Part[[]Ping]{name: "pings", kind: sync.OnceValue(func() kind[[]Ping] {
		return list(object(append(pingFields(),
			fixed[Ping]("pinged", text(), "UP").formerly("ping"), blank[Ping]("status", integer()).old(), fixed[Ping]("mode", text(), "primary"))...))
	})}
	DatabasePings = &Part[[]Ping]{name: "pings", kind: sync.OnceValue(func() kind[[]Ping] { return list(object(pingFields()...)) })}
)

type diag = api.DiagReply

// Statistics are the scheduler's, with the meanings that sdiag gives them. Accounting has only its start, since it makes no rollups.
var (
	Statistics         = &Part[diag]{name: "statistics", kind: sync.OnceValue(statisticsKind)}
	DatabaseStatistics = &Part[diag]{name: "statistics", kind: func() kind[diag] {
		return object(of("time_start", integer(), func(d diag) int64 { return d.Since }), blank[diag]("RPCs users", list(nothing())),
			blank[diag]("rollups", list(nothing())).old())
	}}
)

func statisticsKind() kind[diag] {
	figure := func(paths string, get func(diag) int64) fields[diag] { return of(paths, integer(), get) }
	return object(
		of("req_time job_states_ts", measure(), func(d diag) int64 { return d.Time }),
		of("req_time_start", measure(), func(d diag) int64 { return d.Since }),
		figure("jobs_submitted", func(d diag) int64 { return d.Jobs.Submitted }),
		figure("jobs_started", func(d diag) int64 { return d.Jobs.Started }),
		figure("jobs_completed", func(d diag) int64 { return d.Jobs.Completed }),
		figure("jobs_canceled", func(d diag) int64 { return d.Jobs.Cancelled }),
		figure("jobs_failed", func(d diag) int64 { return d.Jobs.Failed }),
		figure("jobs_pending", func(d diag) int64 { return d.Jobs.Pending }),
		figure("jobs_running", func(d diag) int64 { return d.Jobs.Running }),

		figure("schedule_cycle_last", func(d diag) int64 { return d.Main.LastMicros }),
		figure("schedule_cycle_max", func(d diag) int64 { return d.Main.MaxMicros }),
		figure("schedule_cycle_total", func(d diag) int64 { return d.Main.Count }),
		figure("schedule_cycle_sum", func(d diag) int64 { return d.Main.TotalMicros }).modern(),
		figure("schedule_cycle_depth", func(d diag) int64 { return d.Main.TotalDepth }).modern(),
		figure("schedule_cycle_mean", func(d diag) int64 { return describe.Ratio(d.Main.TotalMicros, d.Main.Count) }),
		figure("schedule_cycle_mean_depth", func(d diag) int64 { return describe.Ratio(d.Main.TotalDepth, d.Main.Count) }),
		figure("schedule_cycle_per_minute", func(d diag) int64 { return describe.Ratio(d.Main.Count*60, d.Time-d.Since) }),
		figure("schedule_queue_length", func(d diag) int64 { return d.Main.LastQueue }),

		figure("bf_backfilled_jobs bf_last_backfilled_jobs", func(d diag) int64 { return d.Jobs.Backfilled }),
		figure("bf_cycle_counter", func(d diag) int64 { return d.Backfill.Count }),
		figure("bf_cycle_last", func(d diag) int64 { return d.Backfill.LastMicros }),
		figure("bf_cycle_max", func(d diag) int64 { return d.Backfill.MaxMicros }),
		figure("bf_cycle_sum", func(d diag) int64 { return d.Backfill.TotalMicros }).modern(),
		figure("bf_cycle_mean", func(d diag) int64 { return describe.Ratio(d.Backfill.TotalMicros, d.Backfill.Count) }),
		figure("bf_last_depth bf_last_depth_try", func(d diag) int64 { return d.Backfill.LastDepth }).modern(),
		figure("bf_depth_sum bf_depth_try_sum", func(d diag) int64 { return d.Backfill.TotalDepth }).modern(),
		figure("bf_depth_mean bf_depth_mean_try", func(d diag) int64 { return describe.Ratio(d.Backfill.TotalDepth, d.Backfill.Count) }),
		figure("bf_queue_len", func(d diag) int64 { return d.Backfill.LastQueue }),
		figure("bf_queue_len_sum", func(d diag) int64 { return d.Backfill.TotalQueue }).modern(),
		figure("bf_queue_len_mean", func(d diag) int64 { return describe.Ratio(d.Backfill.TotalQueue, d.Backfill.Count) }),
		of("bf_when_last_cycle", measure(), func(d diag) int64 { return d.Backfill.LastTime }),

		fixed[diag]("parts_packed", integer(), 1),
		blank[diag]("bf_active", boolean()),
		blank[diag]("server_thread_count agent_queue_size agent_count agent_thread_count dbd_agent_queue_size gettimeofday_latency "+
			"bf_backfilled_het_jobs", integer()),
		blank[diag]("bf_table_size bf_table_size_mean", integer()).since(V38),
		blank[diag]("rpcs_by_message_type rpcs_by_user", list(nothing())).since(V38),
		blank[diag]("pending_rpcs pending_rpcs_by_hostlist", list(nothing())).modern(),
	)
}

// share is an association in the fair-share tree.
type share struct {
	*api.FairShare
	reply  *api.SharesReply
	parent string
}

func sharesIn(reply api.SharesReply) (all []share) {
	above := map[int]string{} // by depth
	for i := range reply.Shares {
		s := &reply.Shares[i]
		all, above[s.Depth] = append(all, share{s, &reply, pick(s.Key.User != "", s.Key.Account, above[s.Depth-1])}), s.Key.Account
	}
	return all
}

// perTRES is one figure of one resource.
type perTRES[T any] struct {
	name  string
	value T
}

func shareTRES[T any](path string, k kind[T], get func(s share, i int) T) fields[share] {
	item := object(of("name", text(), func(p perTRES[T]) string { return p.name }), of("value", k, func(p perTRES[T]) T { return p.value }))
	return of(path, list(item), func(s share) (all []perTRES[T]) {
		for i, name := range s.reply.TRES {
			all = append(all, perTRES[T]{name, get(s, i)})
		}
		return all
	})
}

// Shares is the fair-share tree.
var Shares = &Part[api.SharesReply]{name: "shares", kind: sync.OnceValue(func() kind[api.SharesReply] {
	known := func(f float64) ratio { return ratio{number: f, set: true} }
	item := object(
		of("id", integer(), func(s share) int64 { return int64(s.ID) }),
		of("cluster", text(), func(s share) string { return s.reply.Cluster }),
		of("name", text(), func(s share) string { return cmp.Or(s.Key.User, s.Key.Account) }),
		of("parent", text(), func(s share) string { return s.parent }),
		of("partition", text(), func(s share) string { return s.Key.Partition }),
		of("type", word(), func(s share) string { return pick(s.Key.User != "", "USER", "ASSOCIATION") }),
		of("shares", measure(), func(s share) int64 { return rawShares(s.Shares) }),
		of("shares_normalized", fraction(), func(s share) ratio { return known(s.NormShares) }),
		of("usage", integer(), func(s share) int64 { return int64(s.Usage) }),
		of("usage_normalized", fraction(), func(s share) ratio { return known(s.NormUsage) }),
		of("effective_usage", fraction(), func(s share) ratio { return known(s.EffectiveUsage) }),
		of("fairshare.factor", fraction(), func(s share) ratio { return ratio{number: s.Factor, set: s.Key.User != ""} }),
		of("fairshare.level", fraction(), func(s share) ratio { return ratio{*cmp.Or(s.Level, new(0.0)), s.Level != nil, s.Level == nil} }),
		shareTRES("tres.run_seconds", measure(), func(s share, i int) int64 { return s.RunMinutes[i] * 60 }),
		shareTRES("tres.group_minutes", limit(), func(s share, i int) amount { return limitIn(s.MinuteLimits, api.GrpTRESMins, s.reply.TRES[i]) }),
		shareTRES("tres.usage", decimal(), func(s share, i int) float64 { return float64(s.UsedMinutes[i] * 60) }),
	)
	return object(of("shares", list(item), sharesIn), blank[api.SharesReply]("total_shares", integer()))
})}

// Hostnames is a hostlist's names, one by one.
var Hostnames = Names("hostnames", "")
