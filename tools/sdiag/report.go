package sdiag

import (
	"fmt"
	"io"
	"time"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// writeReport keeps Slurm's labels, order and indentation, because exporters match on them.
func writeReport(w io.Writer, diag *api.DiagReply) {
	line := func(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }
	const rule = "*******************************************************"
	line(rule)
	line("sdiag output at %s", moment(diag.Time))
	line("Data since      %s", moment(diag.Since))
	line(rule)
	line("Server thread count:  0")
	line("Agent queue size:     0")
	line("Agent count:          0")
	line("Agent thread count:   0")
	line("DBD Agent queue size: 0")

	jobs := diag.Jobs
	line("\nJobs submitted: %d", jobs.Submitted)
	line("Jobs started:   %d", jobs.Started)
	line("Jobs completed: %d", jobs.Completed)
	line("Jobs canceled:  %d", jobs.Cancelled)
	line("Jobs failed:    %d", jobs.Failed)
	line("\nJob states ts:  %s", moment(diag.Time))
	line("Jobs pending:   %d", jobs.Pending)
	line("Jobs running:   %d", jobs.Running)

	main := diag.Main
	line("\nMain schedule statistics (microseconds):")
	line("\tLast cycle:   %d", main.LastMicros)
	line("\tMax cycle:    %d", main.MaxMicros)
	line("\tTotal cycles: %d", main.Count)
	line("\tMean cycle:   %d", describe.Ratio(main.TotalMicros, main.Count))
	line("\tMean depth cycle:  %d", describe.Ratio(main.TotalDepth, main.Count))
	line("\tCycles per minute: %d", describe.Ratio(main.Count*60, diag.Time-diag.Since))
	line("\tLast queue length: %d", main.LastQueue)

	backfill := diag.Backfill
	meanDepth := describe.Ratio(backfill.TotalDepth, backfill.Count)
	line("\nBackfilling stats")
	line("\tTotal backfilled jobs (since last slurm start): %d", jobs.Backfilled)
	line("\tTotal backfilled jobs (since last stats cycle start): %d", jobs.Backfilled)
	line("\tTotal backfilled heterogeneous job components: 0")
	line("\tTotal cycles: %d", backfill.Count)
	line("\tLast cycle when: %s", moment(backfill.LastTime))
	line("\tLast cycle: %d", backfill.LastMicros)
	line("\tMax cycle:  %d", backfill.MaxMicros)
	line("\tMean cycle: %d", describe.Ratio(backfill.TotalMicros, backfill.Count))
	line("\tLast depth cycle: %d", backfill.LastDepth)
	line("\tLast depth cycle (try sched): %d", backfill.LastDepth)
	line("\tDepth Mean: %d", meanDepth)
	line("\tDepth Mean (try depth): %d", meanDepth)
	line("\tLast queue length: %d", backfill.LastQueue)
	line("\tQueue length mean: %d", describe.Ratio(backfill.TotalQueue, backfill.Count))
	line("\tLast table size: 0")
	line("\tMean table size: 0")

	line("\nEvent log sequence: %d", diag.Sequence)
}

func moment(unix int64) string {
	return fmt.Sprintf("%s (%d)", time.Unix(unix, 0).Format("Mon Jan 02 15:04:05 2006"), unix)
}
