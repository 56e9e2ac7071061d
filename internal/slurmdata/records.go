package slurmdata

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Association is one with all that it inherits.
type Association struct {
	*api.Association
	*Ledger
}

// AssociationsOf lists those that keep accepts, in the order of the tree.
func (l *Ledger) AssociationsOf(keep func(*api.Association) bool) (all []Association) {
	for a := range l.Book.Walk(api.RootAccount) {
		if keep(a) {
			all = append(all, Association{new(l.Book.Inherited(a)), l})
		}
	}
	return all
}

// IsDefault reports whether it is a user's with their default account.
func (l *Ledger) IsDefault(key api.AssociationKey) bool {
	user := l.Book.User(key.User)
	return user != nil && user.DefaultAccount == key.Account
}

func associationNames() []fields[Association] {
	return []fields[Association]{
		of("account", text(), func(a Association) string { return a.Key.Account }).sets(KeyAccount),
		of("cluster", text(), func(a Association) string { return a.Cluster }).sets(KeyCluster),
		of("partition", label(), func(a Association) string { return a.Key.Partition }).sets(KeyPartition),
		of("user", label(), func(a Association) string { return a.Key.User }).sets(KeyUser),
		of("id", integer(), func(a Association) int64 { return int64(a.ID) }).modern(),
	}
}

func associationKey() kind[Association] { return object(associationNames()...) }

// rawShares gives "parent" the number that Slurm has for it.
func rawShares(shares int64) int64 { return pick(shares == api.ParentShares, math.MaxInt32, shares) }

func limitIn(limits []api.Limit, name api.LimitName, resource string) amount {
	if i := slices.IndexFunc(limits, func(l api.Limit) bool { return l.Name == name && l.TRES == resource }); i >= 0 {
		return given(limits[i].Value)
	}
	return amount{}
}

// limited is a record with limits.
type limited interface {
	limits() []api.Limit
	resource(name string, count int64) Resource
}

func (a Association) limits() []api.Limit { return a.Limits }
func (q QOS) limits() []api.Limit         { return q.Limits }

// limitOf makes the field for one of sacctmgr's limits.
func limitOf[R limited](path string, name api.LimitName) fields[R] {
	if !strings.Contains(string(name), "TRES") {
		return of(path, limit(), func(r R) amount { return limitIn(r.limits(), name, "") }).sets(string(name))
	}
	return of(path, resources(), func(r R) (all []Resource) {
		for _, l := range r.limits() {
			if l.Name == name {
				all = append(all, r.resource(l.TRES, l.Value))
			}
		}
		return all
	}).sets(string(name))
}

// Associations lists associations.
var Associations = newRecords("associations", "", func() *shape[Association] {
	bound := limitOf[Association]
	return newShape(append(associationNames(),
		of("parent_account", label(), func(a Association) string { return a.Parent }).sets("Parent"),
		of("lineage", text(), Association.lineage).modern(),
		of("is_default", bit(), func(a Association) bool { return a.IsDefault(a.Key) }).since(V37).sets(KeyIsDefault),
		of("flags", words(), func(a Association) []string { return flags(flag{"DEFAULT", a.IsDefault(a.Key)}) }).old(),
		blank[Association]("flags", words()).modern(),
		of("comment", text(), func(a Association) string { return a.Comment }).modern().sets("Comment"),
		of("shares_raw", integer(), func(a Association) int64 { return rawShares(a.Shares) }).sets("Fairshare"),
		of("priority", limit(), func(a Association) amount { return pointed(a.Priority) }).sets("Priority"),
		of("qos", words(), func(a Association) []string { return a.QOS }).sets("QOS"),
		of("default.qos", label(), func(a Association) string { return a.DefaultQOS }).sets("DefaultQOS"),
		bound("max.jobs.per.count", api.GrpJobs), bound("max.jobs.per.accruing", "GrpJobsAccrue"),
		bound("max.jobs.per.submitted", api.GrpSubmitJobs), bound("max.jobs.per.wall_clock", api.MaxWall),
		bound("max.jobs.active", api.MaxJobs).since(V37), bound("max.jobs.accruing", "MaxJobsAccrue").since(V37),
		bound("max.jobs.total", api.MaxSubmitJobs).since(V37), bound("max.per.account.wall_clock", api.GrpWall),
		bound("max.tres.total", api.GrpTRES), bound("max.tres.group.minutes", api.GrpTRESMins).since(V37),
		bound("max.tres.group.active", api.GrpTRESRunMins).since(V37), bound("max.tres.minutes.per.job", api.MaxTRESMins),
		bound("max.tres.minutes.total", "MaxTRESRunMins"), bound("max.tres.per.job", api.MaxTRES), bound("max.tres.per.node", api.MaxTRESPerNode),
		bound("min.priority_threshold", "MinPrioThreshold"),
		blank[Association]("usage", optional()).old(),
		blank[Association]("accounting", list(nothing())).modern(),
	)...)
})

// lineage is the path from the root, as "/physics/0-ann/".
func (a Association) lineage() (path string) {
	for _, above := range a.Book.Lineage(a.Association) {
		if key := above.Key; key.User != "" {
			path = strings.TrimSuffix("0-"+key.User+"/"+key.Partition, "/") + "/"
		} else if above.Parent != "" {
			path = key.Account + "/" + path
		}
	}
	return "/" + path
}

// QOS is a quality of service.
type QOS struct {
	*api.QOS
	*Ledger
}

// QOSOf lists those that keep accepts.
func (l *Ledger) QOSOf(keep func(*api.QOS) bool) (all []QOS) {
	for i := range l.Records.QOS {
		if q := &l.Records.QOS[i]; keep(q) {
			all = append(all, QOS{q, l})
		}
	}
	slices.SortFunc(all, func(a, b QOS) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// spelled is a list of words that sacctmgr spells otherwise.
func spelled(spellings map[string]string) kind[[]string] {
	k := via(words(), func(items []string) []string { return respelled(items, spellings) })
	k.read = ReadWords(spellings)
	return k
}

// QOSList lists QOS.
var QOSList = newRecords("qos", "QOS", func() *shape[QOS] {
	bound := limitOf[QOS]
	qosFlags := spelled(map[string]string{
		"DENY_LIMIT": api.DenyOnLimit, "ENFORCE_USAGE_THRESHOLD": "EnforceUsageThreshold", "NO_RESERVE": api.NoReserve, "NO_DECAY": api.NoDecay,
		"PARTITION_MAXIMUM_NODE": "PartitionMaxNodes", "PARTITION_MINIMUM_NODE": "PartitionMinNodes", "OVERRIDE_PARTITION_QOS": api.OverPartQOS,
		"PARTITION_TIME_LIMIT": api.PartitionTimeLimit, "REQUIRED_RESERVATION": api.RequiresReservation, "USAGE_FACTOR_SAFE": "UsageFactorSafe",
		"RELATIVE": "Relative", "NOT_SET": "-1",
	})
	// sacctmgr would take a bare number for minutes.
	seconds := optional()
	seconds.read = func(value any) (string, error) {
		number, err := ReadNumber(value)
		return pick(number == "" || number == "-1", number, "0:"+number), err
	}
	return newShape(
		of("name", text(), func(q QOS) string { return q.Name }).sets(KeyName),
		of("id", integer(), func(q QOS) int64 { return int64(q.ID) }),
		of("description", text(), func(q QOS) string { return q.Description }).sets("Description"),
		of("flags", qosFlags, func(q QOS) []string { return q.Flags }).sets("Flags"),
		of("priority", measure(), func(q QOS) int64 { return q.Priority }).sets("Priority"),
		of("usage_factor", fraction(), func(q QOS) ratio { return ratio{number: *cmp.Or(q.UsageFactor, new(1.0)), set: true} }).sets("UsageFactor"),
		blank[QOS]("usage_threshold", fraction()).sets("UsageThreshold"),
		blank[QOS]("limits.factor", fraction()).since(V37).sets("LimitFactor"),
		of("preempt.list", words(), func(q QOS) []string { return q.Preempt }).sets("Preempt"),
		of("preempt.mode", spelled(map[string]string{"DISABLED": "cluster"}), QOS.preemptModes).sets("PreemptMode"),
		of("preempt.exempt_time", seconds, func(q QOS) amount { return pointed(q.PreemptExemptTime) }).sets("PreemptExemptTime"),
		of("limits.grace_time", count(), func(q QOS) int { return q.GraceTime }).sets("GraceTime"),
		bound("limits.max.active_jobs.count", api.GrpJobs), bound("limits.max.active_jobs.accruing", "GrpJobsAccrue"),
		bound("limits.max.jobs.count", api.GrpSubmitJobs).modern(),
		bound("limits.max.jobs.per.account", api.MaxJobsPerAccount).until(V36), bound("limits.max.jobs.per.user", api.MaxJobs).until(V36),
		bound("limits.max.jobs.active_jobs.per.account", api.MaxJobsPerAccount).since(V37), bound("limits.max.jobs.active_jobs.per.user", api.MaxJobs).since(V37),
		bound("limits.max.jobs.per.account", api.MaxSubmitJobsPerAccount).since(V37), bound("limits.max.jobs.per.user", api.MaxSubmitJobs).since(V37),
		bound("limits.max.accruing.per.account", "MaxJobsAccruePerAccount"), bound("limits.max.accruing.per.user", "MaxJobsAccrue"),
		bound("limits.max.wall_clock.per.qos", api.GrpWall), bound("limits.max.wall_clock.per.job", api.MaxWall),
		bound("limits.max.tres.total", api.GrpTRES), bound("limits.max.tres.minutes.total", api.GrpTRESMins).modern(),
		bound("limits.max.tres.minutes.per.qos", api.GrpTRESRunMins), bound("limits.max.tres.minutes.per.job", api.MaxTRESMins),
		bound("limits.max.tres.minutes.per.account", api.MaxTRESRunMinsPerAccount), bound("limits.max.tres.minutes.per.user", api.MaxTRESRunMinsPerUser),
		bound("limits.max.tres.per.account", api.MaxTRESPerAccount), bound("limits.max.tres.per.job", api.MaxTRES),
		bound("limits.max.tres.per.node", api.MaxTRESPerNode), bound("limits.max.tres.per.user", api.MaxTRESPerUser),
		bound("limits.min.priority_threshold", "MinPrioThreshold"), bound("limits.min.tres.per.job", api.MinTRES),
	)
})

// preemptModes is empty for a QOS with a mode that the API has no word for, so that posting it back changes nothing.
func (q QOS) preemptModes() []string {
	if strings.Contains(q.PreemptMode, "off") || strings.Contains(q.PreemptMode, "within") {
		return nil
	}
	return strings.Split(strings.ToUpper(cmp.Or(q.PreemptMode, "disabled")), ",")
}
