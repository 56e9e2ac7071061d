package restd

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func liveParameters(more ...parameter) []parameter {
	updateTime := moment("update_time", "answer 304 if nothing has changed since then", func(q *query) *int64 { return &q.updateTime })
	updateTime.First = slurmdata.V37
	return append([]parameter{updateTime, flagsParameter("FUTURE lists FUTURE nodes too; the others change nothing")}, more...)
}

func flagsParameter(help string) parameter {
	return each("flags", help, func(q *query, flag string) error {
		q.flags = append(q.flags, strings.ToUpper(flag))
		return nil
	})
}

func nodeParameters() []parameter {
	return liveParameters(
		listed("state", "only nodes with one of these states or flags", func(q *query) *[]string { return &q.states }),
		listed("partition", "only nodes of these partitions", func(q *query) *[]string { return &q.partitions }))
}

// jobParameters select live jobs and past ones alike.
func jobParameters() []parameter {
	filter := func(q *query) *api.JobFilter { return &q.history.Filter }
	return []parameter{
		each("job_id,step", "only these jobs", func(q *query, id string) error {
			job, _, _ := strings.Cut(id, ".")
			filter(q).IDs = append(filter(q).IDs, api.Value(job))
			return nil
		}),
		listed("users,user", "only these users' jobs", func(q *query) *[]string { return &filter(q).Users }),
		listed("account", "only those of these accounts", func(q *query) *[]string { return &filter(q).Accounts }),
		listed("partition", "only those in these partitions", func(q *query) *[]string { return &filter(q).Partitions }),
		listed("job_name", "only those with these names", func(q *query) *[]string { return &filter(q).Names }),
		listed("qos", "only those with these QOS", func(q *query) *[]string { return &filter(q).QOS }),
		listed("wckey", "only those with these wckeys", func(q *query) *[]string { return &filter(q).WCKeys }),
		listed("reservation", "only those in these reservations", func(q *query) *[]string { return &filter(q).Reservations }),
		{names: "node", help: "only those on the nodes of this hostlist", set: func(q *query, list string) error { filter(q).Nodes = list; return nil }},
		{names: "state", help: "only those in these states", set: func(q *query, list string) error {
			states, err := cli.ParseJobStates(cli.SplitList(list))
			filter(q).States = append(filter(q).States, states...)
			return err
		}},
	}
}

func historyParameters() []parameter {
	bound := func(name, help string, field func(*query) **api.Range, end func(*api.Range) *int) parameter {
		return parameter{names: name, help: help, set: func(q *query, value string) (err error) {
			*field(q) = cmp.Or(*field(q), &api.Range{Max: api.Unlimited})
			if *end(*field(q)), err = strconv.Atoi(value); err != nil {
				return errors.New("expected a whole number")
			}
			return nil
		}}
	}
	cpus, nodes := func(q *query) **api.Range { return &q.history.CPUCount }, func(q *query) **api.Range { return &q.history.NodeCount }
	least, most := func(r *api.Range) *int { return &r.Min }, func(r *api.Range) *int { return &r.Max }
	return append(jobParameters(),
		moment("start_time,submit_time", "the period's start; by default midnight, or with state now", func(q *query) *int64 { return &q.history.Since }),
		moment("end_time", "the period's end", func(q *query) *int64 { return &q.history.Until }),
		clusterParameter(),
		listed("groups,group", "only those of these groups", func(q *query) *[]string { return &q.history.Groups }),
		listed("reason", "only those that waited for these reasons", func(q *query) *[]string { return &q.history.Reasons }),
		listed("constraints", "only those that asked for all of these features", func(q *query) *[]string { return &q.history.Constraints }),
		bound("cpus_min", "only those with at least so many CPUs", cpus, least), bound("cpus_max", "or at most", cpus, most),
		bound("nodes_min", "only those with at least so many nodes", nodes, least), bound("nodes_max", "or at most", nodes, most),
		toggle("skip_steps", "leave the steps out", func(q *query) { q.flags = append(q.flags, skipSteps) }),
		toggle("show_duplicates", "list the earlier attempts of requeued jobs", func(q *query) { q.history.Duplicates = true }),
		toggle("show_batch_script", "add the scripts of the jobs that are yours", func(q *query) { q.script = true }),
		toggle("scheduled_by_backfill", "only those that backfill started", func(q *query) { q.history.Backfilled = new(true) }),
		toggle("scheduled_by_main", "only those that the main loop started", func(q *query) { q.history.Backfilled = new(false) }),
		toggle("whole_hetjob", "let any part's id select all of a heterogeneous job", func(q *query) { q.history.WholeHet = new(true) }),
		toggle("disable_whole_hetjob", "let no id do that", func(q *query) { q.history.WholeHet = new(false) }),
		always("disable_truncate_usage_time"), always("disable_wait_for_result"))
}

const skipSteps = "SKIP_STEPS"

func clusterParameter() parameter {
	return listed("cluster", "only records of these clusters", func(q *query) *[]string { return &q.records.Clusters })
}

func idParameter() parameter {
	return each("id", "only those with these ids", func(q *query, text string) error {
		id, err := strconv.ParseUint(text, 10, 32)
		if q.records.IDs = append(q.records.IDs, uint32(id)); err != nil {
			return errors.New("expected whole numbers")
		}
		return nil
	})
}

func descriptionParameter() parameter {
	return listed("description", "only those with these descriptions", func(q *query) *[]string { return &q.records.Descriptions })
}

func userParameter() parameter {
	return listed("user", "only those of these users", func(q *query) *[]string { return &q.records.Users })
}

func associationParameters() []parameter {
	return []parameter{
		clusterParameter(), idParameter(), userParameter(),
		listed("account", "only those with these accounts", func(q *query) *[]string { return &q.records.Accounts }),
		listed("partition", "only those for these partitions", func(q *query) *[]string { return &q.records.Partitions }),
		listed("parent_account", "only those directly beneath these accounts", func(q *query) *[]string { return &q.records.Parents }),
		listed("qos", "only those that may use one of these QOS", func(q *query) *[]string { return &q.records.QOS }),
		toggle("only_defaults,Filter to only defaults", "only users' default associations", func(q *query) { q.onlyDefaults = true }),
		toggle("with_sub_accts,Include sub acct information", "also those beneath the accounts", func(q *query) { q.subAccounts = true }),
	}
}

func accountParameters() []parameter {
	return []parameter{descriptionParameter(), always("with_assocs,WithAssociations"), always("with_coords,WithCoordinators")}
}

func qosParameters() []parameter {
	return []parameter{descriptionParameter(), idParameter(), listed("name", "only those with these names", func(q *query) *[]string { return &q.records.QOS })}
}

func userParameters() []parameter {
	return []parameter{
		each("admin_level", "only those with these levels", func(q *query, text string) error {
			level, known := roster.ParseAdminLevel(text)
			if q.records.AdminLevels = append(q.records.AdminLevels, level); !known {
				return errors.New("expected None, Operator or Administrator")
			}
			return nil
		}),
		listed("default_account", "only those with these default accounts", func(q *query) *[]string { return &q.records.DefaultAccounts }),
		always("with_assocs"), always("with_coords"), always("with_wckeys"),
	}
}

func wckeyParameters() []parameter {
	return []parameter{
		clusterParameter(), idParameter(), userParameter(),
		listed("name", "only those with these names", func(q *query) *[]string { return &q.records.WCKeys }),
		toggle("only_defaults", "only users' default ones", func(q *query) { q.onlyDefaults = true }),
	}
}
