package scontrol

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const labelNodes = "slurm_load_node error"

func (s *session) showNodes(ctx context.Context, args []string) error {
	names, err := hostlist.Expand(commas(args))
	if err != nil {
		return err
	}
	cluster := s.cluster(ctx, labelNodes, api.ClusterRequest{Nodes: true})
	if cluster == nil {
		return nil
	}
	visible := map[string]*api.Node{}
	for i := range cluster.Nodes {
		if node := &cluster.Nodes[i]; s.future || node.State != api.NodeFuture {
			visible[node.Config.Name] = node
			if len(args) == 0 {
				names = append(names, node.Config.Name)
			}
		}
	}
	if len(names) == 0 {
		s.note("No nodes in the system")
	}
	for _, name := range names {
		if node := visible[name]; node != nil {
			s.print(s.nodeRecord(node, cluster.Config.TrackedGres))
		} else {
			s.notFound("Node", name)
		}
	}
	return nil
}

func (s *session) nodeRecord(node *api.Node, tracked []string) record {
	var r record
	config, machine := &node.Config, cmp.Or(node.Machine, &api.Machine{})
	load, freeMem := 0.0, "N/A"
	if node.Load != nil {
		load, freeMem = node.Load.CPULoad, strconv.FormatInt(node.Load.FreeMem, 10)
	}
	r.add("NodeName=%s%s CoresPerSocket=%d ", config.Name, optional("Arch", machine.Arch), config.CoresPerSocket)
	r.add("CPUAlloc=%d CPUEfctv=%d CPUTot=%[2]d CPULoad=%.2f", node.AllocCPUs, config.CPUs, load)
	r.add("AvailableFeatures=%s", orNull(commas(config.Features)))
	r.add("ActiveFeatures=%s", orNull(commas(config.Features)))
	r.add("Gres=%s", describe.Gres(node))
	if s.details && len(config.Gres) > 0 || len(node.FailedGPUs) > 0 {
		r.add("GresDrain=%s", describe.GresDrained(node))
		r.add("GresUsed=%s", describe.GresUsed(node))
	}
	port := optional("Port", choose(config.Port == 0, "", strconv.Itoa(config.Port)))
	r.add("NodeAddr=%s NodeHostName=%s%s%s", describe.Address(config), describe.Hostname(config), port, optional("Version", machine.Version))
	r.addSet("OS=%s ", machine.OS)
	r.add("RealMemory=%d AllocMem=%d FreeMem=%s Sockets=%d Boards=%d", config.RealMemory, node.AllocMem, freeMem, config.Sockets, config.Boards)
	if config.MemSpecLimit > 0 {
		r.add("MemSpecLimit=%d", config.MemSpecLimit)
	}
	r.add("State=%s ThreadsPerCore=%d TmpDisk=%d Weight=%d Owner=N/A MCS_label=N/A", strings.Join(describe.States(node), "+"), config.ThreadsPerCore, config.TmpDisk, config.Weight)
	r.addSet("Partitions=%s ", commas(node.Partitions))
	r.add("BootTime=%s SlurmdStartTime=%s", stamp(machine.BootTime, "None"), stamp(machine.AgentStartTime, "None"))
	r.add("LastBusyTime=%s ResumeAfterTime=None", timespec.Stamp(cmp.Or(node.LastBusy, machine.AgentStartTime)))
	r.add("CfgTRES=%s", describe.NodeTRES(node, tracked))
	r.add("AllocTRES=%s", describe.AllocatedTRES(node, tracked))
	r.add("CurrentWatts=0 AveWatts=0")
	if reason := node.Reason; reason.Text != "" {
		first, rest, _ := strings.Cut(reason.Text, "\n")
		r.add("Reason=%s [%s@%s]", first, reason.User, timespec.Stamp(reason.Time))
		for line := range strings.Lines(rest) {
			r.add("%s%s", choose(s.oneLine, "", "       "), strings.TrimSuffix(line, "\n"))
		}
	}
	for _, fault := range node.FailedGPUs {
		r.add("GPUFault=%d: %s [%s]", fault.Device, fault.Cause, timespec.Stamp(fault.Time))
	}
	r.addSet("Comment=%s", config.Comment)
	r.addSet("Extra=%s", config.Extra)
	return r
}
