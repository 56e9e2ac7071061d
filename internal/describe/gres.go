package describe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// GresTRES writes each amount under its name and under its type, as "gres/gpu=4" and "gres/gpu:a100=4".
func GresTRES(amounts []api.GresCount) (items []string) {
	if len(amounts) == 0 {
		return nil
	}
	sums := map[string]int64{}
	for _, a := range amounts {
		if sums[a.Name] += a.Count; a.Type != "" {
			sums[gres.Label(a.Name, a.Type)] += a.Count
		}
	}
	for _, label := range slices.Sorted(maps.Keys(sums)) {
		items = append(items, fmt.Sprintf("gres/%s=%d", label, sums[label]))
	}
	return items
}

// TrackedLike keeps of some amounts those that count as TRES for a job that has run.
func TrackedLike(amounts []api.GresCount, job *api.Job) []api.GresCount {
	tracked := []string{api.GPU}
	for _, a := range job.Gres {
		tracked = append(tracked, a.Name, strings.ToLower(gres.Label(a.Name, a.Type)))
	}
	return gres.Tracked(amounts, tracked)
}

// requestedGres is what a job that has run asked for, on so many nodes and for so many tasks.
func requestedGres(job *api.Job, nodes, tasks int) (amounts []api.GresCount) {
	wants, _ := gres.Wants(&job.Spec.Resources) // The cluster has accepted them.
	for _, w := range wants {
		amounts = append(amounts, api.GresCount{Name: w.Name, Type: w.Type, Count: max(w.PerJob, w.PerNode*int64(nodes), w.PerTask*int64(tasks))})
	}
	if perGPU := job.Spec.Resources.TasksPerGPU; perGPU > 0 && len(wants) == 0 {
		amounts = []api.GresCount{{Name: api.GPU, Count: int64(tasks / perGPU)}}
	}
	return TrackedLike(amounts, job)
}

// GresRequest writes one of a spec's lists as "gres/gpu:a100:2", or as missing if it is empty.
func GresRequest(list, missing string) string {
	if list == "" {
		return missing
	}
	return "gres/" + strings.ReplaceAll(list, ",", ",gres/")
}

// PerGPU writes a count for each GPU as "gres/gpu:4", or as missing if it is 0.
func PerGPU[N int | int64](count N, missing string) string {
	if count == 0 {
		return missing
	}
	return fmt.Sprintf("gres/gpu:%d", count)
}
