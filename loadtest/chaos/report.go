package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sluice-hpc/sluice/loadtest/chaos/check"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxShown bounds the discrepancies that are printed of each kind.
const maxShown = 10

func (d *driver) report(failovers []failover, v verdict, took time.Duration) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if len(failovers) > 0 {
		fmt.Fprintln(table, "\nfailover\ttook\ttarget\ta waiting sbatch")
	}
	for _, f := range failovers {
		outcome := "succeeded"
		if f.sbatchErr != nil {
			outcome = "FAILED"
		}
		fmt.Fprintf(table, "%s\t%.1f s\t%.0f s\t%s after %.1f s\n", f.card, f.took.Seconds(), f.target().Seconds(), outcome, f.sbatch.Seconds())
	}

	byKind, byRole, restarts := map[kind]int{}, map[role]int{}, map[role]int{}
	for c, count := range d.injected {
		byKind[c.kind] += count
		byRole[c.role] += count
	}
	for r, parts := range d.parts {
		for _, p := range parts {
			restarts[r] += p.restarts()
		}
	}
	states := map[api.JobState]int{}
	for _, record := range v.evidence.Records {
		states[record.State]++
	}
	jobs, tasks := d.ledger.acknowledged()
	fmt.Fprintf(table, "\nseed\t%d\ntime\t%v\n", d.seed, took.Round(time.Second))
	fmt.Fprintf(table, "faults\t%s\n\t%s\nexits by a part itself\t%s\n", tally(byKind), tally(byRole), tally(restarts))
	fmt.Fprintf(table, "acknowledged jobs\t%s\n", tally(map[string]int{"separate": jobs, "in arrays": tasks}))
	fmt.Fprintf(table, "marks\t%d\naccounting records\t%s\n", len(v.evidence.Marks), tally(states))
	fmt.Fprintf(table, "audit verify\t%s\n", strings.ReplaceAll(v.audit, "\n", "\n\t"))

	found := map[check.Kind]int{}
	for _, discrepancy := range v.discrepancies {
		if found[discrepancy.Kind]++; found[discrepancy.Kind] <= maxShown {
			fmt.Fprintf(table, "discrepancy\t%s\n", discrepancy)
		}
	}
	fmt.Fprintf(table, "discrepancies\t%s\n", tally(found))
	_ = table.Flush() // Nothing can be done about a terminal that fails.
}

// tally writes counts as "5 (2 a, 3 b)".
func tally[K ~string](counts map[K]int) string {
	total, items := 0, []string(nil)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if count := counts[name]; count > 0 {
			total, items = total+count, append(items, fmt.Sprintf("%d %s", count, name))
		}
	}
	if total == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%s)", total, strings.Join(items, ", "))
}
