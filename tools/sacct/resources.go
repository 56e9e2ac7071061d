package sacct

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// A size is totals over all of a job's or a step's nodes.
type size struct {
	nodes, cpus int
	mem         int64
	gres        []api.GresCount
}

// held is what the row was given, or else the least that would do.
func (r *row) held() size {
	if r.step != nil {
		return size{r.step.Nodes, r.step.CPUs, r.step.Mem, describe.TrackedLike(r.step.Gres, r.Job)}
	}
	return size{r.Nodes, r.CPUs, r.Mem, r.Gres}
}

func (r *row) cpus() int { return r.held().cpus }

// requested is what the row asked for, which whole cores, whole nodes or a range may have exceeded.
func (r *row) requested() size {
	if r.step != nil || !r.ran() {
		return r.held()
	}
	asked := describe.RequestedTRES(r.Job)
	return size{asked.Nodes, asked.CPUs, asked.Mem, asked.Gres}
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
	items := append(describe.GresTRES(s.gres), "cpu="+strconv.Itoa(s.cpus))
	if r.step == nil {
		items = append(items, "billing="+strconv.FormatInt(*cmp.Or(r.Billing, new(int64(s.cpus))), 10))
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

func (r *row) cost() string {
	if r.step != nil || r.HourlyCost == 0 {
		return ""
	}
	return strconv.FormatFloat(r.HourlyCost*float64(r.elapsed())/3600, 'f', 2, 64)
}
