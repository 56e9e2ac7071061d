package sacct

import (
	"slices"
	"strings"
)

// needs lists what of an api.Job each field reads in the job's own row. A field that is missing
// here needs the whole record.
func needs() map[string]string {
	const (
		id      = "job_id array het"
		ran     = "state node_list"
		span    = ran + " start_time end_time"
		elapsed = span + " suspend_time suspended_seconds"
	)
	return map[string]string{
		"Account": "spec.account", "AllocCPUS": "cpus", "AllocNodes": ran + " nodes",
		"AllocTRES": ran + " nodes cpus mem gres billing spec.licenses", "Cluster": "", "Comment": "spec.comment",
		"Cost": elapsed + " hourly_cost", "CPUTime": elapsed + " cpus", "CPUTimeRAW": elapsed + " cpus",
		"DerivedExitCode": "derived_exit", "Elapsed": elapsed, "ElapsedRaw": elapsed, "Eligible": "eligible_time",
		"End": span, "ExitCode": "exit", "GID": "owner", "Group": "owner", "JobID": id, "JobIDRaw": "",
		"JobName": "spec.name", "NCPUS": "cpus", "NNodes": "nodes", "NodeList": ran, "Partition": "partition",
		"Planned": span + " eligible_time", "Priority": "priority", "QOS": "spec.qos", "Reason": ran + " reason",
		"Reservation": "spec.reservation", "Restarts": "restarts", "Start": span, "State": "state cancelled_by",
		"Submit": "submit_time", "Suspended": elapsed, "Timelimit": "spec.time_limit", "TimelimitRaw": "spec.time_limit",
		"UID": "owner", "User": "owner.user", "WCKey": "spec.wckey", "WorkDir": "spec.work_dir",
	}
}

// neededFor returns the Fields of a request for these columns, or nil if they need whole records.
func (o *options) neededFor(columns []field) []string {
	if !o.allocations || len(o.jobs) > 0 {
		return nil
	}
	table, needed := needs(), []string{"array"} // --array reads it, whatever is shown.
	for _, column := range columns {
		list, known := table[column.Name]
		if !known && column.Value != nil {
			return nil
		}
		needed = append(needed, strings.Fields(list)...)
	}
	slices.Sort(needed)
	return slices.Compact(needed)
}
