package slurmconf

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func schedulingKeys() []key {
	return slices.Concat(
		[]key{
			oneOf("SchedulerType", []key{
				honoured("sched/backfill", "Start later jobs where they delay no earlier one",
					bare(func(t *target) { t.cfg.Scheduler.Backfill = true })),
				honoured("sched/builtin", "Start jobs strictly in priority order",
					bare(func(t *target) { t.cfg.Scheduler.Backfill = false })),
			}).byDefault("sched/backfill").shownBy(strings.ToLower),
			openListOf("SchedulerParameters", honouredSchedulerOptions(), otherSchedulerOptions()),
			openListOf("DependencyParameters", []key{killInvalidDepend()},
				notNeeded(ownTuning, texts("disable_remote_singleton max_depend_depth"))),
			selectType(),
			selectTypeParameters(),
		},
		priorityKeys(),
		policyKeys(),
	)
}

func killInvalidDepend() key {
	return honoured("kill_invalid_depend", "Cancel a job whose dependency can never be met",
		bare(func(t *target) { t.cfg.KillInvalidDepend = true }))
}

func honouredSchedulerOptions() []key {
	const maxWindowMinutes = 30 * 24 * 60
	return []key{
		honoured("default_queue_depth", "Jobs that the main loop passes over before it gives up",
			to(count, func(t *target, v int) { t.cfg.Scheduler.QueueDepth = v })).byDefault("100"),
		honoured("bf_interval", "The most seconds between backfill passes; -1 turns backfill off",
			to(backfillInterval, func(t *target, v int) { t.cfg.Scheduler.BackfillInterval = v })).byDefault("30"),
		honoured("bf_window", "Minutes that backfill looks ahead",
			to(between(1, maxWindowMinutes), func(t *target, v int) { t.cfg.Scheduler.BackfillWindow = v * 60 })).byDefault("1440"),
		honoured("bf_resolution", "Seconds to which backfill rounds times",
			to(between(1, 3600), func(t *target, v int) { t.cfg.Scheduler.BackfillResolution = v })).byDefault("60"),
		honoured("bf_max_job_test", "The most jobs in a backfill pass",
			to(between(1, 1_000_000), func(t *target, v int) { t.cfg.Scheduler.BackfillMaxJobTest = v })).byDefault("500"),
		honoured("bf_max_job_user", "The most jobs of one user in a backfill pass; 0 is no limit",
			to(count, func(t *target, v int) { t.cfg.Scheduler.BackfillMaxJobUser = v })).byDefault("0"),
		honoured("bf_reservations", "Sluice only: how many waiting jobs keep a start that none may delay; 1 is EASY backfill, and 0 is all",
			to(count, func(t *target, v int) { t.cfg.Scheduler.BackfillReservations = v })).byDefault("0"),
		honoured("bf_predict", "Sluice only: plan with [predicted run times](scheduling.md#predicted-run-times), and try short jobs first",
			bare(func(t *target) { t.cfg.Scheduler.BackfillPredict = true })),
		honoured("max_switch_wait", "The most seconds that a job waits for what `--switches` asks",
			to(count, func(t *target, v int) { t.cfg.Scheduler.MaxSwitchWait = v })).byDefault("300"),
		youngestFirst("preempt_youngest_first"),
		honoured("requeue_delay", "Seconds before a requeued job may start again",
			to(count, func(t *target, v int) { t.cfg.Scheduler.RequeueDelay = v })).byDefault("0"),
		honoured("requeue_needs_proof", "Sluice only: keep a silent node's jobs until it returns or is set DOWN, so that none runs in two places",
			bare(func(t *target) { t.cfg.Scheduler.RequeueNeedsProof = true })),
		honoured("max_array_tasks", "The most tasks in one array; MaxArraySize unless given",
			to(count, func(t *target, v int) { t.cfg.MaxArrayTasks = v })),
		honoured("max_script_size", "The most bytes in a batch script; more than the default counts as the default",
			to(positive, func(t *target, v int) { t.cfg.MaxScriptSize = min(v, api.MaxScriptBytes) })).byDefault("4194304"),
		killInvalidDepend(),
	}
}

func backfillInterval(text string) (int, error) {
	if isUnlimited(text) {
		return api.Unlimited, nil
	}
	return between(1, 10800)(text)
}

func otherSchedulerOptions() []key {
	return slices.Concat(
		notNeeded("The scheduler reacts to events, and does not poll or hold locks",
			texts("batch_sched_delay bf_continue bf_max_time bf_yield_interval bf_yield_rpc_cnt bf_yield_sleep build_queue_timeout "+
				"defer defer_batch max_rpc_cnt max_sched_time sched_interval sched_max_job_start sched_min_interval")),
		notNeeded(ownTuning, texts("bf_licenses bf_max_job_start bf_node_space_size bf_running_job_reserve bf_window_linear "+
			"correspond_after_task_cnt Ignore_NUMA max_depend_depth max_submit_line_size no_backup_scheduling no_env_cache "+
			"partition_job_depth reduce_completing_frag")),
		unsupported("Backfill treats all jobs alike, in priority order",
			texts("bf_busy_nodes bf_job_part_count_reserve bf_max_job_array_resv bf_max_job_assoc bf_max_job_part "+
				"bf_max_job_user_part bf_min_age_reserve bf_min_prio_reserve bf_one_resv_per_job pack_serial_at_end")),
		unsupported("A heterogeneous job is scheduled as one, and may always run steps across its components",
			texts("bf_hetjob_immediate bf_hetjob_prio disable_hetjob_steps enable_hetjob_steps whole_hetjob")),
		notNeeded("A step that must wait is started as soon as it fits", texts("step_retry_count step_retry_time")),
		notNeeded("It is always so", texts("assoc_limit_continue preempt_strict_order")),
		unsupported("A job that waits for a limit holds up no other", texts("assoc_limit_stop")),
		notNeeded(ownTuning, texts("preempt_reorder_count")),
		[]key{honoured("nohold_on_prolog_fail", "Do not hold a job that is requeued because a Prolog failed", bare(func(t *target) { t.cfg.Scripts.NoHold = true }))},
		unsupported("Data is not staged for arrays", texts("bb_array_stage_cnt")),
		unsupported("A job whose login environment cannot be read starts without it", texts("requeue_setup_env_fail")),
		unsupported(noPowerSaving, texts("delay_boot requeue_on_resume_failure salloc_wait_nodes sbatch_wait_nodes")),
		unsupported("A job takes the first start that its blocks allow", texts("bf_topopt_enable bf_topopt_iterations")),
		unsupported(noBinding, texts("spec_cores_first")),
		unsupported("What users may ask for and change is fixed", texts("allow_zero_lic disable_job_shrink enable_user_top "+
			"extra_constraints ignore_constraint_validation ignore_prefer_validation permit_job_expansion time_min_as_soft_limit")),
	)
}

func selectType() key {
	wholeNodes := func(on bool) reader { return bare(func(t *target) { t.wholeNodes = on }) }
	return oneOf("SelectType",
		[]key{
			honoured("select/cons_tres", "Jobs share nodes, as SelectTypeParameters says", wholeNodes(false)).formerly("select/cons_res"),
			honoured("select/linear", "Jobs get whole nodes", wholeNodes(true)),
		},
		unsupported(noCray, texts("select/cray_aries")),
	).byDefault("select/cons_tres").shownBy(strings.ToLower)
}

func selectTypeParameters() key {
	unit := func(name, unit string, memory bool) key {
		does := "Hand out " + map[string]string{"cpu": "CPUs", "core": "whole cores", "socket": "whole sockets"}[unit]
		if memory {
			does += " and memory"
		}
		return honoured(name, does, bare(func(t *target) { t.cfg.Select.Unit, t.cfg.Select.Memory = unit, memory }))
	}
	return listOf("SelectTypeParameters",
		[]key{
			unit("CR_CPU", "cpu", false), unit("CR_CPU_Memory", "cpu", true),
			unit("CR_Core", "core", false), unit("CR_Core_Memory", "core", true),
			unit("CR_Socket", "socket", false), unit("CR_Socket_Memory", "socket", true),
			unit("CR_Memory", "cpu", true),
			honoured("CR_LLN", "Prefer the least loaded nodes", bare(func(t *target) { t.cfg.Select.LeastLoaded = true })),
		},
		unsupported("The layout of tasks over nodes and cores is fixed",
			texts("CR_ONE_TASK_PER_CORE CR_CORE_DEFAULT_DIST_BLOCK CR_Pack_Nodes")),
		unsupported("Shares of a GPU are packed, a job's come from one GPU, and binding is enforced job by job", texts("ENFORCE_BINDING_GRES LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ ONE_TASK_PER_SHARING_GRES")),
		unsupported(noCray, texts("OTHER_CONS_RES OTHER_CONS_TRES")),
	).byDefault("CR_Core_Memory").shownBy(strings.ToUpper)
}
