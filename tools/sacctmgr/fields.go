package sacctmgr

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// column is a field with its other names. The first is its title, with _ for a space.
type column struct {
	names string
	width int
	value func(*row) string
}

func ofAssociation(value func(*api.Association) string) func(*row) string {
	return func(r *row) string {
		if r.association == nil {
			return ""
		}
		return value(r.association)
	}
}

func optional[N int | int64](n *N, format func(int64) string) string {
	if n == nil {
		return ""
	}
	return format(int64(*n))
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func commas(items []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ",")
}

func shares(a *api.Association) string {
	if a.Shares == api.ParentShares {
		return "parent"
	}
	return decimal(a.Shares)
}

func (w *words) columns() []column {
	switch w.entity {
	case api.EntityQOS:
		return qosColumns()
	case entityTRES:
		return []column{
			{"Type", 8, func(r *row) string { kind, _, _ := strings.Cut(r.tres, "/"); return kind }},
			{"Name", 15, func(r *row) string { _, name, _ := strings.Cut(r.tres, "/"); return name }},
			{"ID", 6, func(r *row) string { return strconv.Itoa(r.id) }},
		}
	}
	account := column{"Account Acct", 10, func(r *row) string { return strings.Repeat(" ", r.indent) + r.account.Name }}
	if w.switches["Tree"] {
		account.width = -20
	}
	user := column{"User", 10, func(r *row) string { return r.user.Name }}
	wckey := column{"WCKey WCKeys", 10, func(r *row) string { return cmp.Or(r.wckey, commas(r.user.WCKeys)) }}
	if own := map[api.Entity]*column{api.EntityAccount: &account, api.EntityUser: &user, entityWCKey: &wckey}[w.entity]; own != nil {
		own.names += " Name"
	}
	return []column{
		account, user, wckey,
		{"Cluster Clusters", 10, func(r *row) string { return r.cluster }},
		{"Descr Description", 20, func(r *row) string { return r.account.Description }},
		{"Org Organization", 20, func(r *row) string { return r.account.Organization }},
		{"Coord_Accounts Coordinators", 20, func(r *row) string { return commas(r.coordinated) }},
		{"Def_Acct DefaultAccount", 10, func(r *row) string { return r.user.DefaultAccount }},
		{"Def_WCKey DefaultWCKey", 10, func(r *row) string { return r.user.DefaultWCKey }},
		{"Admin AdminLevel", 9, func(r *row) string { return cmp.Or(string(r.user.AdminLevel), "None") }},
		{"Partition", 10, ofAssociation(func(a *api.Association) string { return a.Key.Partition })},
		{"ParentName", 10, ofAssociation(func(a *api.Association) string { return a.Parent })},
		{"ParentID", 8, func(r *row) string { return decimal(int64(r.parentID)) }},
		{"ID", 6, ofAssociation(func(a *api.Association) string { return decimal(int64(a.ID)) })},
		{"Share Shares Fairshare", 9, ofAssociation(shares)},
		{"Priority", 10, ofAssociation(func(a *api.Association) string { return optional(a.Priority, decimal) })},
		{"QOS QosLevel", 20, ofAssociation(func(a *api.Association) string { return commas(a.QOS) })},
		{"Def_QOS DefaultQOS", 9, ofAssociation(func(a *api.Association) string { return a.DefaultQOS })},
		{"Comment", 20, ofAssociation(func(a *api.Association) string { return a.Comment })},
		// These are about slurmctld, and are always blank.
		{"ControlHost", 15, nil}, {"ControlPort", 12, nil}, {"RPC", 5, nil},
	}
}

func qosColumns() []column {
	return []column{
		{"Name", 10, func(r *row) string { return r.qos.Name }},
		{"Descr Description", 20, func(r *row) string { return r.qos.Description }},
		{"ID", 6, func(r *row) string { return decimal(int64(r.qos.ID)) }},
		{"Priority", 10, func(r *row) string { return decimal(r.qos.Priority) }},
		{"GraceTime", 10, func(r *row) string { return timespec.Long(int64(r.qos.GraceTime)) }},
		{"Preempt", 10, func(r *row) string { return commas(r.qos.Preempt) }},
		{"PreemptMode", 11, func(r *row) string { return cmp.Or(r.qos.PreemptMode, "cluster") }},
		{"PreemptExemptTime", 19, func(r *row) string { return optional(r.qos.PreemptExemptTime, timespec.Long) }},
		{"Flags", 40, func(r *row) string { return strings.Join(r.qos.Flags, ",") }},
		{"UsageFactor", 11, func(r *row) string { return fmt.Sprintf("%f", *cmp.Or(r.qos.UsageFactor, new(1.0))) }},
		{"UsageThres UsageThreshold", 10, nil}, {"LimitFactor", 11, nil},
	}
}

func (w *words) defaultFormat() string {
	with := func(name, fields string) string {
		if w.switches[name] {
			return "," + fields
		}
		return ""
	}
	const perJob = "MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"
	switch w.entity {
	case api.EntityAccount:
		return "Account,Descr,Org" + with("WithAssoc", "Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins,"+perJob) +
			with("WithCoord", "Coordinators")
	case api.EntityUser:
		return "User,DefaultAccount,DefaultWCKey,Admin" + with("WithAssoc", "Cluster,Account,Partition,Share,Priority,"+perJob) + with("WithCoord", "Coordinators")
	case api.EntityCoordinator:
		return "User,Coordinators"
	case api.EntityCluster:
		return "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS"
	case api.EntityQOS:
		return "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThres,UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins," +
			"GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxJobsPA,MaxSubmitPA,MinTRES"
	case entityTRES:
		return "Type,Name,ID"
	case entityWCKey:
		return "WCKey,Cluster,User"
	}
	if w.switches["WOLimits"] {
		return "Cluster,Account,User,Partition"
	}
	return "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,MaxTRESPerNode," +
		"MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"
}

func (w *words) fields() ([]accttable.Field[*row], error) {
	columns := w.columns()
	for _, key := range roster.LimitKeys(w.entity == api.EntityQOS) {
		columns = append(columns, column{key.Names, key.Width, func(r *row) string {
			if r.qos != nil {
				return key.Format(r.qos.Limits, false)
			}
			return key.Format(cmp.Or(r.association, &api.Association{}).Limits, false)
		}})
	}
	fields := make([]accttable.Field[*row], len(columns))
	for i, c := range columns {
		title, aliases, _ := strings.Cut(c.names, " ")
		fields[i] = accttable.Field[*row]{Name: strings.ReplaceAll(title, "_", " "), Aliases: aliases, Width: c.width, Value: c.value}
	}
	return accttable.Choose(fields, cmp.Or(strings.Trim(w.format, ","), w.defaultFormat()))
}
