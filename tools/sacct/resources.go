package sacct

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// A size is totals over all of a job's or a step's nodes.
type size struct {
	nodes, cpus int
	mem         int64
}

// held is what the row was given, or else the least that would do.
func (r *row) held() size {
	if r.step != nil {
		return size{r.step.Nodes, r.step.CPUs, r.step.Mem}
	}
	return size{r.Nodes, r.CPUs, r.Mem}
}

func (r *row) cpus() int { return r.held().cpus }

// requested is what the row asked for, which whole cores, whole nodes or a range may have exceeded.
func (r *row) requested() size {
	if r.step != nil || !r.ran() {
		return r.held()
	}
	asked := describe.RequestedTRES(r.Job)
	return size{asked.Nodes, asked.CPUs, asked.Mem}
}

func (r *row) allocNodes() int {
	if r.step == nil && !r.ran() {
		return 0
	}
	return r.held().nodes
}

func (r *row) allocTRES() string {
	if r.step == nil && !r.ran() {
		return ""
	}
	return r.tres(r.held())
}

// tres lists resources in the order of their names. Billing and licences belong to the job.
func (r *row) tres(s size) string {
	items := []string{"cpu=" + strconv.Itoa(s.cpus)}
	if r.step == nil {
		items = append(items, "billing="+strconv.Itoa(s.cpus))
		for _, license := range r.Spec.Licenses {
			items = append(items, "license/"+license.Name+"="+strconv.Itoa(license.Count))
		}
	}
	if s.mem > 0 {
		items = append(items, "mem="+r.mebibytes(s.mem))
	}
	items = append(items, "node="+strconv.Itoa(s.nodes))
	slices.Sort(items)
	return strings.Join(items, ",")
}

func (v *view) mebibytes(n int64) string { return v.sizes.Format(float64(n), memsize.MiB) }

func (v *view) bytes(n int64) string { return v.sizes.Format(float64(n), memsize.Bytes) }

// traffic shows what was read or written, which Slurm keeps in mebibytes.
func (v *view) traffic(bytes int64) string {
	return memsize.Style{Unit: cmp.Or(v.sizes.Unit, memsize.MiB)}.Format(float64(bytes), memsize.Bytes)
}

// cpuUsed shows some of the CPU time of a step, or of all of a job's steps.
func cpuUsed(micros func(*api.Usage) int64) func(*row) string {
	return func(r *row) string {
		var sum int64
		for i := range r.steps {
			if step := &r.steps[i]; step.Usage != nil && (r.step == nil || r.step == step) {
				sum += micros(step.Usage)
			}
		}
		return preciseDuration(sum)
	}
}

func userMicros(u *api.Usage) int64   { return u.UserMicros }
func systemMicros(u *api.Usage) int64 { return u.SystemMicros }
func totalMicros(u *api.Usage) int64  { return u.UserMicros + u.SystemMicros }

// measured shows something only for a step whose usage is known. The batch script is its step's one
// task, so that task's figure is the least, the most, the average and the total alike.
func measured(show func(*row) string) func(*row) string {
	return func(r *row) string {
		if r.step == nil || r.step.Usage == nil {
			return ""
		}
		return show(r)
	}
}

func (r *row) taskCPU() string { return timespec.Long(totalMicros(r.step.Usage) / 1e6) }

func (r *row) usageIn() string {
	return "cpu=" + r.taskCPU() + ",fs/disk=" + r.diskBytes(r.step.Usage.ReadBytes) + ",mem=" + r.bytes(r.step.Usage.MaxRSSBytes)
}

func (r *row) usageOut() string { return "fs/disk=" + r.diskBytes(r.step.Usage.WriteBytes) }

// diskBytes converts only when --units asks.
func (v *view) diskBytes(n int64) string {
	return memsize.Style{Unit: v.sizes.Unit, NoConvert: true}.Format(float64(n), memsize.Bytes)
}

// whereIn and whereOut give the same place for each resource of usageIn and usageOut.
func whereIn(place func(*row) string) func(*row) string {
	return func(r *row) string {
		where := place(r)
		return "cpu=" + where + ",fs/disk=" + where + ",mem=" + where
	}
}

func whereOut(place func(*row) string) func(*row) string {
	return func(r *row) string { return "fs/disk=" + place(r) }
}
