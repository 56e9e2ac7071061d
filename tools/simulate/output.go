package simulate

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/go-analyze/charts"

	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/loadtest/tracesim"
)

const (
	shownAccounts = 8
	// maxPoints bounds a line of the picture. Each point is the mean of some hours.
	maxPoints = 120
)

func writeTable(w io.Writer, results []*tracesim.Result) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	line := func(title string, cell func(*tracesim.Result) any) {
		fmt.Fprint(table, title)
		for _, r := range results {
			fmt.Fprint(table, "\t", cell(r))
		}
		fmt.Fprintln(table)
	}
	percent := func(part float64) string { return fmt.Sprintf("%.1f%%", 100*part) }
	type result = *tracesim.Result
	line("", func(r result) any { return r.Name })
	line("Jobs", func(r result) any { return r.Jobs })
	line("Skipped or refused", func(r result) any { return r.Skipped })
	line("Never started", func(r result) any { return r.NeverStarted })
	line("Mean wait", func(r result) any { return timespec.Long(int64(r.MeanWait)) })
	line("Median wait", func(r result) any { return timespec.Long(r.MedianWait) })
	line("95th percentile of waits", func(r result) any { return timespec.Long(r.P95Wait) })
	line("Longest wait", func(r result) any { return timespec.Long(r.MaxWait) })
	line("Mean bounded slowdown", func(r result) any { return fmt.Sprintf("%.2f", r.MeanBoundedSlowdown) })
	line("First arrival to last end", func(r result) any { return timespec.Long(r.Makespan) })
	line("CPU utilisation", func(r result) any { return percent(r.Utilisation) })
	if slices.ContainsFunc(results, func(r result) bool { return r.GPUUtilisation > 0 }) {
		line("GPU utilisation", func(r result) any { return percent(r.GPUUtilisation) })
	}
	if slices.ContainsFunc(results, func(r result) bool { return r.Interruptions > 0 }) {
		line("Runs interrupted", func(r result) any { return r.Interruptions })
		line("CPU-hours lost", func(r result) any { return fmt.Sprintf("%.0f of %.0f", r.LostCPUHours, r.CPUHours) })
	}
	for _, top := range results[0].Shares[:min(len(results[0].Shares), shownAccounts)] {
		line("Share and mean wait of "+cmp.Or(top.Account, "no account"), func(r result) any {
			i := slices.IndexFunc(r.Shares, func(s tracesim.Share) bool { return s.Account == top.Account })
			if i < 0 {
				return "-"
			}
			return percent(r.Shares[i].Part) + " " + timespec.Long(int64(r.Shares[i].MeanWait))
		})
	}
	return table.Flush()
}

// draw returns an SVG with utilisation above and the queue below.
func draw(results []*tracesim.Result) ([]byte, error) {
	const width, height = 1000, 320
	hours := 1
	var names []string
	for _, r := range results {
		hours = max(hours, len(r.Hours))
		names = append(names, html.EscapeString(fmt.Sprintf("%s (slowdown %.1f)", r.Name, r.MeanBoundedSlowdown)))
	}
	step := (hours + maxPoints - 1) / maxPoints
	var labels []string
	for hour := 0; hour < hours; hour += step {
		if hours > 10*24 {
			labels = append(labels, fmt.Sprint("day ", hour/24))
		} else {
			labels = append(labels, fmt.Sprint(hour, " h"))
		}
	}
	page := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: width, Height: 2 * height})
	for i, panel := range []struct {
		title string
		value func(tracesim.Hour) float64
	}{{"CPUs busy, %", func(h tracesim.Hour) float64 { return 100 * h.Busy }}, {"Jobs waiting", func(h tracesim.Hour) float64 { return h.Waiting }}} {
		lines := make([][]float64, len(results))
		for j, r := range results {
			lines[j] = make([]float64, len(labels))
			for hour, h := range r.Hours {
				lines[j][hour/step] += panel.value(h) / float64(min(step, hours-hour/step*step))
			}
		}
		chart := charts.NewLineChartOptionWithData(lines)
		chart.Title.Text, chart.XAxis.Labels, chart.XAxis.LabelCount, chart.Legend.SeriesNames = panel.title, labels, min(len(labels), 8), names
		chart.YAxis[0].Min = new(0.0)
		if err := page.Child(charts.PainterBoxOption(charts.NewBox(0, i*height, width, (i+1)*height))).LineChart(chart); err != nil {
			return nil, err
		}
	}
	return page.Bytes()
}
