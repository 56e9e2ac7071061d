package generate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/internal/workload"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (s *session) report(ctx context.Context, run string) error {
	outcome, err := workload.Report(ctx, s.conn, run)
	for ; err == nil && s.wait && !outcome.Done; outcome, err = workload.Report(ctx, s.conn, run) {
		// A long run's history takes longer to read, so it is read less often.
		time.Sleep(outcomePoll + time.Duration(outcome.Jobs)*100*time.Microsecond)
	}
	if err != nil {
		return err
	}
	if s.json {
		err = json.NewEncoder(s.env.Stdout).Encode(outcome)
	} else {
		writeOutcome(s.env.Stdout, outcome)
	}
	if err == nil && s.wait && outcome.States[api.Completed] < outcome.Jobs {
		return cli.Exit(1)
	}
	return err
}

func writeOutcome(w io.Writer, o *workload.Outcome) {
	var states []string
	for _, state := range slices.Sorted(maps.Keys(o.States)) {
		states = append(states, fmt.Sprint(o.States[state], " ", state))
	}
	fmt.Fprintf(w, "Jobs:      %s\nUsers:     %d\nWait:      %s at the median, %s at most\nMakespan:  %s\nCPU-hours: %.2f\nGPU-hours: %.2f\n",
		strings.Join(states, ", "), o.Users, timespec.Long(o.MedianWait), timespec.Long(o.LongestWait), timespec.Long(o.Makespan), o.CPUHours, o.GPUHours)
}

func (s *session) list(presets []api.Preset) error {
	if s.json {
		return json.NewEncoder(s.env.Stdout).Encode(presets)
	}
	span := func(r api.Range) string {
		if r.Min == r.Max {
			return strconv.Itoa(r.Min)
		}
		return fmt.Sprintf("%d-%d", r.Min, r.Max)
	}
	table := tabwriter.NewWriter(s.env.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tJOBS\tSPAN\tTASKS\tSECONDS\tCPUS\tMEM\tGPUS\tPARTITION\tUSERS")
	for _, p := range presets {
		w := p.Workload
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", p.Name, w.Jobs, w.Span, span(w.Tasks), span(w.Seconds),
			span(w.CPUs), span(w.Mem), span(w.GPUs), cmp.Or(w.Partition, "-"), cmp.Or(strings.Join(w.Users, ","), p.Owner))
	}
	return table.Flush()
}
