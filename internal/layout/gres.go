package layout

import (
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var errGres = &api.Error{Code: api.CodeStepTooLarge, Message: "Invalid generic resource (gres) specification"}

// gresDemand is what a step asks of its job's generic resources.
type gresDemand struct {
	wants []gres.Want
	// inherits gives the step, on each of its nodes, all that the job has of whatever wants does not name.
	inherits bool
	// shares says that other steps' holdings do not count.
	shares bool
	// gpus is a count for the whole step, or 0.
	gpus                    int
	cpusPerGPU, tasksPerGPU int
	memPerGPU               int64
}

func (d *demand) readGres(part *api.StepPart) *api.Error {
	res := &part.Resources
	wants, err := gres.Wants(res)
	if err != nil {
		return errGres.WithDetail("%v", err)
	}
	if min(res.CPUsPerGPU, res.TasksPerGPU) < 0 || max(res.CPUsPerGPU, res.TasksPerGPU) > maxCount || res.MemPerGPU < 0 || res.MemPerGPU > maxCount*128 {
		return errGres
	}
	d.gres = gresDemand{
		wants: wants, inherits: !part.OnlyNamedGres, shares: part.Spec.SharesGres,
		cpusPerGPU: res.CPUsPerGPU, tasksPerGPU: res.TasksPerGPU, memPerGPU: res.MemPerGPU,
	}
	for _, w := range wants {
		if w.PerJob > 0 && w.PerNode == 0 && w.PerTask == 0 {
			d.gres.gpus = int(min(w.PerJob, maxCount))
		}
	}
	return nil
}

func (g *gresDemand) names(grant api.Grant) bool {
	return slices.ContainsFunc(g.wants, func(w gres.Want) bool { return w.Name == grant.Name })
}

// limit cuts an offer to what is left of the job's grants on its node.
func (g *gresDemand) limit(o *offer, granted, held []api.Grant) {
	for _, grant := range granted {
		whole := grant.Count
		for _, other := range held {
			if !g.shares && other.Name == grant.Name && other.Type == grant.Type && other.Device == grant.Device {
				grant.Count -= other.Count
			}
		}
		if grant.Count < whole && g.inherits && !g.names(grant) {
			o.most = 0
		}
		if grant.Count > 0 {
			o.free.Gres = append(o.free.Gres, grant)
		}
	}
	gpus := int(gres.Count(o.free.Gres, api.GPU))
	for i := range g.wants {
		w, available := &g.wants[i], int64(0)
		for _, grant := range o.free.Gres {
			if w.Matches(grant.Name, grant.Type) {
				available += grant.Count
			}
		}
		if available < max(w.PerNode, 1) {
			o.most = 0
		}
		if w.PerTask > 0 {
			o.most = int(min(int64(o.most), available/w.PerTask))
		}
		if w.Name == api.GPU && g.gpus > 0 {
			o.gpus = int(available)
		}
	}
	if g.tasksPerGPU > 0 {
		o.most = min(o.most, gpus*g.tasksPerGPU)
	}
	o.room = min(o.room, o.most)
}

// deal gives a count of GPUs for the whole step to its nodes in turn.
func (g *gresDemand) deal(chosen []offer) []int {
	return gres.Deal(g.gpus, len(chosen), func(i int) int { return chosen[i].gpus })
}

// take chooses among the free grants of a node, lowest first, for so many tasks and dealt GPUs.
func (g *gresDemand) take(free []api.Grant, tasks, dealt int) (taken []api.Grant) {
	needs := make([]int64, len(g.wants))
	for i, w := range g.wants {
		if needs[i] = max(w.PerNode, w.PerTask*int64(tasks)); needs[i] == 0 {
			needs[i] = int64(dealt)
		}
	}
	for _, grant := range free {
		i := slices.IndexFunc(g.wants, func(w gres.Want) bool { return w.Matches(grant.Name, grant.Type) })
		switch {
		case i >= 0 && needs[i] > 0:
			grant.Count = min(grant.Count, needs[i])
			needs[i] -= grant.Count
		case !g.inherits || g.names(grant):
			continue
		}
		taken = append(taken, grant)
	}
	return taken
}
