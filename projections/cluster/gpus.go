package cluster

import (
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// resolveGres goes by the configuration alone until the node has registered.
func resolveGres(config *api.Config, node int, machine *api.Machine) []api.Gres {
	if machine == nil {
		return config.Nodes[node].Gres
	}
	all, _ := gres.Resolve(&config.Nodes[node], machine.GPUs, config.ConfigOverrides)
	return all
}

// HasFailed reports whether a GPU is out of service.
func (n *Node) HasFailed(device int) bool {
	return slices.ContainsFunc(n.FailedGPUs, func(f api.DeviceFault) bool { return f.Device == device })
}

// outOfService is a node's failed GPUs, with their MIG instances.
func (s *State) outOfService(node int) placement.Held {
	var share api.Share
	for _, fault := range s.Nodes[node].FailedGPUs {
		share.Gres = append(share.Gres, gres.Siblings(s.Site.Gres(node), fault.Device)...)
	}
	return s.Site.Held(node, &share)
}

// failedGPU describes the first failed GPU of which a job holds any part, or is "".
func (s *State) failedGPU(job *Job) string {
	for _, share := range job.Run.Shares {
		if len(share.Gres) == 0 {
			continue
		}
		node, found := s.Site.NodeIndex(share.Node)
		for i := 0; found && i < len(s.Nodes[node].FailedGPUs); i++ {
			fault := s.Nodes[node].FailedGPUs[i]
			for _, dead := range gres.Siblings(s.Site.Gres(node), fault.Device) {
				if slices.ContainsFunc(share.Gres, func(g api.Grant) bool { return gres.OnGPU(g) && g.Device == dead.Device }) {
					return fmt.Sprintf("GPU %d of %s failed: %s", fault.Device, share.Node, fault.Cause)
				}
			}
		}
	}
	return ""
}

func (s *State) gpuFailed(e *events.GPUFailed) {
	node := s.Node(e.Node)
	if node == nil || node.HasFailed(e.Device) {
		return
	}
	node.FailedGPUs = append(slices.Clip(node.FailedGPUs), api.DeviceFault{Device: e.Device, Cause: e.Cause, Time: s.Now()})
	if e.Drain && !node.Drain {
		node.Drain, node.Reason = true, s.reason(fmt.Sprintf("GPU %d: %s", e.Device, e.Cause), events.Actor{})
	}
	for job := range node.Jobs() {
		if job.Run.GPUFault == "" {
			job.Run.GPUFault = s.failedGPU(job)
		}
	}
	s.nodeChanged(node)
}

func (s *State) gpusIdle(e *events.GPUsIdle) {
	job := s.OpenRun(e.Run)
	if job == nil {
		return
	}
	run := job.Run
	if e.Final {
		run.IdleVerdict = e.Seconds
	} else {
		run.IdleWarning = e.Seconds
	}
	notice := nodeapi.Signal{Notice: fmt.Sprintf("*** JOB %d: %s ***", job.ID, s.idleComment(run))}
	if !job.Scriptless() {
		run.Signals = withSignal(run.Signals, notice)
	} else if len(run.open) > 0 {
		run.open[0].Signals = withSignal(run.open[0].Signals, notice)
	}
	s.ordersChanged(run.Shares)
	s.touch(job)
}

func (s *State) idleComment(run *Run) string {
	limit := s.Config().Monitoring.IdleCancel
	switch {
	case run.IdleVerdict > 0:
		return fmt.Sprintf("Cancelled because its GPUs were idle for %d s", run.IdleVerdict)
	case run.IdleWarning > 0 && limit > 0:
		return fmt.Sprintf("Its GPUs were idle for %d s; at %d s a job is cancelled", run.IdleWarning, limit)
	case run.IdleWarning > 0:
		return fmt.Sprintf("Its GPUs were idle for %d s", run.IdleWarning)
	}
	return ""
}
