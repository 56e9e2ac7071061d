package slurmconf

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func policyKeys() []key {
	return slices.Concat(
		[]key{
			enforceKey(),
			privacyKey(),
			honoured("ResvOverRun", "Minutes that a job may outlast its reservation",
				to(limit, func(t *target, v int) { t.cfg.ReservationOverRun = v })).byDefault("0").in("min"),
		},
		preemptKeys(),
		topologyPluginKeys(),
	)
}

func enforceKey() key {
	sets := func(name, does string, want api.Enforcement) key {
		return honoured(name, does, bare(func(t *target) {
			e := &t.cfg.Enforce
			e.Associations, e.Limits, e.QOS = true, e.Limits || want.Limits, e.QOS || want.QOS
			e.Safe, e.WCKeys = e.Safe || want.Safe, e.WCKeys || want.WCKeys
		}))
	}
	return listOf("AccountingStorageEnforce", []key{
		sets("associations", "A job needs an association of its user and account. All the others imply this", api.Enforcement{}),
		sets("limits", "Apply the limits of associations and QOS", api.Enforcement{Limits: true}),
		sets("qos", "A job's QOS must be on its association's list", api.Enforcement{QOS: true}),
		sets("safe", "As limits, and start a job only if GrpTRESMins lets it run to its time limit", api.Enforcement{Limits: true, Safe: true}),
		sets("wckeys", "A job's wckey must be one of its user's", api.Enforcement{WCKeys: true}),
		sets("all", "All of these", api.Enforcement{Limits: true, QOS: true, Safe: true, WCKeys: true}),
	}, notNeeded("It is the default", texts("none 0")), unsupported("Every job and step is recorded", texts("nojobs nosteps"))).byDefault("none")
}

func privacyKey() key {
	hides := func(name, does string, field func(*api.Privacy) *bool) key {
		return honoured(name, does, bare(func(t *target) { *field(&t.cfg.Private) = true }))
	}
	return listOf("PrivateData", []key{
		hides("accounts", "Users see only the accounts that they belong to or coordinate", func(p *api.Privacy) *bool { return &p.Accounts }),
		hides("jobs", "Users see only their own jobs, live or past", func(p *api.Privacy) *bool { return &p.Jobs }),
		hides("nodes", "Users see no nodes", func(p *api.Privacy) *bool { return &p.Nodes }),
		hides("partitions", "Users see no partitions", func(p *api.Privacy) *bool { return &p.Partitions }),
		hides("reservations", "Users see only the reservations that they may use", func(p *api.Privacy) *bool { return &p.Reservations }),
		hides("usage", "Users see only their own usage, in reports and in sshare", func(p *api.Privacy) *bool { return &p.Usage }),
		hides("users", "Users see only their own user and associations", func(p *api.Privacy) *bool { return &p.Users }),
	}, notNeeded("It is the default", texts("none")), notNeeded("Only administrators read the log", texts("events")),
		notNeeded("Cloud nodes are always listed", texts("cloud"))).byDefault("none")
}

func preemptKeys() []key {
	by := func(name, does, way string) key {
		return honoured(name, does, bare(func(t *target) { t.cfg.Preempt.By = way }))
	}
	return slices.Concat([]key{
		oneOf("PreemptType", []key{
			by("preempt/none", "No job is preempted", ""),
			by("preempt/partition_prio", "A job preempts those in partitions of a lower PriorityTier", api.PreemptByPartition),
			by("preempt/qos", "A job preempts those whose QOS is on its own QOS's Preempt list", api.PreemptByQOS),
		}).byDefault("preempt/none").shownBy(strings.ToLower),
		preemptModeKey("What becomes of a preempted job", func(t *target) *string { return &t.cfg.Preempt.Mode }).byDefault("OFF"),
		honoured("PreemptExemptTime", "How long a job runs before it may be cancelled or requeued for another",
			to(duration, func(t *target, v int) { t.cfg.Preempt.ExemptTime = max(v, 0) })).byDefault("00:00:00"),
		openListOf("PreemptParameters", []key{youngestFirst("youngest_first"), sendUserSignal("send_user_signal")},
			notNeeded("It is always so", texts("strict_order")), notNeeded(ownTuning, texts("reorder_count")),
			unsupported("Jobs are preempted for nodes only, whatever their priority", texts("min_exempt_priority reclaim_licenses suspend_grace_time"))),
	}, unsupported(noTimeSlices, measures("sec", "SchedulerTimeSlice=30")))
}

const noTimeSlices = "Jobs do not take turns on a CPU"

func youngestFirst(name string) key {
	return honoured(name, "Preempt the job that started last, and not the smallest", bare(func(t *target) { t.cfg.Preempt.YoungestFirst = true }))
}

func sendUserSignal(name string) key {
	return honoured(name, "Send a preempted job the signal of its --signal, unless it has had it",
		bare(func(t *target) { t.cfg.Preempt.SendUserSignal = true }))
}

// preemptModeKey keeps the words as they stand, for scontrol to show.
func preemptModeKey(does string, field func(*target) *string) key {
	modes := word("OFF", "CANCEL", "GANG", "REQUEUE", "SUSPEND", "WITHIN", "CLUSTER", "ON")
	return honoured("PreemptMode", does+": OFF, CANCEL, REQUEUE or SUSPEND. GANG only resumes suspended jobs, and WITHIN lets a QOS preempt itself",
		func(into *target, value string) error {
			for _, mode := range splitList(value) {
				if _, err := modes(mode); err != nil {
					return err
				}
			}
			*field(into) = strings.ToUpper(value)
			return nil
		}).shownBy(strings.ToUpper)
}
