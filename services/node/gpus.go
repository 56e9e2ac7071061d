package node

import (
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// gpuMismatch says how a machine lacks GPUs that it should have, or "".
func gpuMismatch(state *cluster.State, index int, machine *api.Machine) string {
	config := state.Config()
	if _, fault := gres.Resolve(&config.Nodes[index], machine.GPUs, config.ConfigOverrides); fault != "" {
		return fault
	}
	// The GPUs after one that has gone have new numbers, so jobs may hold others than they were given.
	for _, g := range state.Site.Gres(index) {
		for _, device := range g.Devices {
			if device.UUID != "" && !slices.ContainsFunc(machine.GPUs, func(found api.FoundGPU) bool { return found.UUID == device.UUID }) {
				return fmt.Sprintf("GPU %d (%s) is no longer there", device.Index, device.UUID)
			}
		}
	}
	return ""
}

func hearDevices(state *cluster.State, round *writer.Round, node *cluster.Node, reports []nodeapi.DeviceReport) {
	for _, report := range reports {
		cause := clip(report.Fault, maxFailureBytes)
		switch {
		case report.Device == api.NoDevice && cause != "" && !node.Drain:
			round.Add(&events.NodeFaulted{Node: node.Name, Cause: cause})
		case report.Device < 0 || report.Device > gres.MaxDevices:
		case cause == "":
			round.Add(&events.GPURepartitioned{Node: node.Name, Device: report.Device, Profile: clip(report.Profile, maxFailureBytes)})
		case !node.HasFailed(report.Device):
			round.Add(&events.GPUFailed{Node: node.Name, Device: report.Device, Cause: cause, Drain: state.Config().Monitoring.FaultDrainsNode})
		}
	}
}

// hearIdle warns a job, and later gives it up, once the GPUs on all of its nodes have been idle for long enough.
func (c *Core) hearIdle(state *cluster.State, round *writer.Round, node string, reports []nodeapi.Idleness) {
	if c.idle[node] = reports; len(reports) == 0 {
		delete(c.idle, node)
	}
	policy := &state.Config().Monitoring
	for _, report := range reports {
		job := state.OpenRun(report.RunID)
		if job == nil || job.State != api.Running || job.Run.IdleVerdict > 0 {
			continue
		}
		event := &events.GPUsIdle{Run: report.RunID, Seconds: c.idleSeconds(job)}
		unwarned := policy.IdleWarn > 0 && job.Run.IdleWarning == 0
		event.Final = !unwarned && policy.IdleCancel > 0 && event.Seconds >= policy.IdleCancel
		if event.Final || unwarned && event.Seconds >= policy.IdleWarn {
			round.Add(event)
			delete(c.idle, node) // Or each of the job's nodes would say it again in this round.
		}
	}
}

// idleSeconds is the least over the nodes on which the job has GPUs.
func (c *Core) idleSeconds(job *cluster.Job) int {
	var each []int
	for _, share := range job.Run.Shares {
		if !slices.ContainsFunc(share.Gres, gres.OnGPU) {
			continue
		}
		reports := c.idle[share.Node]
		i := slices.IndexFunc(reports, func(r nodeapi.Idleness) bool { return r.RunID == job.RunID() })
		if i < 0 {
			return 0
		}
		each = append(each, reports[i].Seconds)
	}
	if len(each) == 0 {
		return 0
	}
	return slices.Min(each)
}
