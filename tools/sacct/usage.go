package sacct

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// cpuUsed shows some of the CPU time of a step, or of all of a job's steps.
func cpuUsed(micros func(*api.Usage) int64) func(*row) string {
	return func(r *row) string {
		usage := r.usage
		if r.step != nil {
			usage = r.step.Usage
		}
		return preciseDuration(micros(cmp.Or(usage, &api.Usage{})))
	}
}

func userMicros(u *api.Usage) int64   { return u.UserMicros }
func systemMicros(u *api.Usage) int64 { return u.SystemMicros }
func totalMicros(u *api.Usage) int64  { return u.UserMicros + u.SystemMicros }

// A gauge is something that is measured for each task, and a way to show it.
type gauge struct {
	tres   string
	of     func(*api.TaskUsage) *api.Spread
	format func(*view, int64) string
}

var (
	cpuTime = gauge{"cpu", func(t *api.TaskUsage) *api.Spread { return &t.CPUMicros }, func(_ *view, micros int64) string { return timespec.Long(micros / 1e6) }}
	memory  = gauge{"mem", func(t *api.TaskUsage) *api.Spread { return &t.RSSBytes }, (*view).bytes}
	reads   = gauge{"fs/disk", func(t *api.TaskUsage) *api.Spread { return &t.ReadBytes }, (*view).traffic}
	writes  = gauge{"fs/disk", func(t *api.TaskUsage) *api.Spread { return &t.WriteBytes }, (*view).traffic}

	usageIn  = []gauge{cpuTime, {reads.tres, reads.of, (*view).diskBytes}, memory}
	usageOut = []gauge{{writes.tres, writes.of, (*view).diskBytes}}
)

// A reading is one gauge over the tasks of one step.
type reading struct {
	*api.Spread
	tasks  int64
	format func(int64) string
}

func (r reading) total() string   { return r.format(r.Sum) }
func (r reading) average() string { return r.format(r.Sum / r.tasks) }
func (r reading) most() string    { return r.format(r.Max.Value) }
func (r reading) maxNode() string { return r.Max.Node }
func (r reading) maxTask() string { return decimal(r.Max.Rank) }
func (r reading) least() string   { return r.format(r.Min.Value) }
func (r reading) minNode() string { return r.Min.Node }
func (r reading) minTask() string { return decimal(r.Min.Rank) }

// shows leaves the field blank except for a step whose usage is known.
func (g gauge) shows(statistic func(reading) string) func(*row) string {
	return ofStep(func(r *row) string {
		tasks := r.step.TaskUsage()
		if tasks == nil {
			return ""
		}
		return statistic(reading{g.of(tasks), int64(max(tasks.Count, 1)), func(n int64) string { return g.format(r.view, n) }})
	})
}

// listed shows several gauges, as "cpu=00:00:01,mem=4K".
func listed(gauges []gauge, statistic func(reading) string) func(*row) string {
	return func(r *row) string {
		var items []string
		for _, g := range gauges {
			if text := g.shows(statistic)(r); text != "" {
				items = append(items, g.tres+"="+text)
			}
		}
		return strings.Join(items, ",")
	}
}

func (v *view) bytes(n int64) string { return v.sizes.Format(float64(n), memsize.Bytes) }

// traffic shows what was read or written, which Slurm keeps in mebibytes.
func (v *view) traffic(bytes int64) string {
	return memsize.Style{Unit: cmp.Or(v.sizes.Unit, memsize.MiB)}.Format(float64(bytes), memsize.Bytes)
}

// diskBytes converts only when --units asks.
func (v *view) diskBytes(n int64) string {
	return memsize.Style{Unit: v.sizes.Unit, NoConvert: true}.Format(float64(n), memsize.Bytes)
}

// metered is what a step, or all of a job's steps, used of GPUs and networks.
func (r *row) metered() describe.Metered {
	usage := r.usage
	if r.step != nil {
		usage = r.step.Usage
	}
	return describe.Metered{Metered: cmp.Or(usage, &api.Usage{}).Metered, GPUs: gres.Total(r.held().gres, api.GPU), Sizes: r.sizes}
}

func meter(show func(describe.Metered) string) func(*row) string {
	return func(r *row) string { return show(r.metered()) }
}

// withMetered adds to a list what is measured for a step as a whole. Only for a single task is that
// also the average, the most and the least.
func withMetered(list func(*row) string, more func(describe.Metered) []string, isTotal bool) func(*row) string {
	return func(r *row) string {
		text := list(r)
		if text == "" || !isTotal && r.step.Tasks > 1 {
			return text
		}
		all := append(strings.Split(text, ","), more(r.metered())...)
		slices.Sort(all)
		return strings.Join(all, ",")
	}
}
