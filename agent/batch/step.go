package batch

import (
	"slices"

	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Identity starts the Spec of any process of a job.
func Identity(owner api.Owner, user identity.User) *keeper.Spec {
	spec := &keeper.Spec{User: owner.User, UID: owner.UID, GID: owner.GID, Groups: []uint32{owner.GID}, PIDVar: "SLURM_TASK_PID"}
	spec.Given = confine.Request{User: owner.User, UID: owner.UID}
	for _, group := range user.Groups {
		if group.GID != owner.GID {
			spec.Groups = append(spec.Groups, group.GID)
		}
	}
	return spec
}

// StepSpec says what the log allows a step on this node, and what the node adds to it.
func (n *Node) StepSpec(launch *nodeapi.Launch, user identity.User) *keeper.Spec {
	spec := Identity(launch.Job.Owner, user)
	spec.Env = slices.Concat(n.Env, []string{
		"SLURMD_NODENAME=" + n.Name, "SLURM_TOPOLOGY_ADDR=" + n.Name, "SLURM_TOPOLOGY_ADDR_PATTERN=node",
	})
	spec.Step = &keeper.StepSpec{Node: n.Name, Path: n.WithBinDir(defaultPath)}
	if asked := launch.Step.Spec; asked != nil {
		spec.Given.Overlap, spec.Given.CPUsPerTask = asked.Overlap, asked.CPUsPerTask
	}
	for i, share := range launch.Step.Shares {
		if share.Node == n.Name {
			spec.Step.Tasks, spec.Step.Leads = share.Tasks, i == 0
			spec.Given.CPUs, spec.Given.Mem = share.CPUs, share.Mem
		}
	}
	return spec
}

// WithBinDir puts the cluster's commands first on a PATH.
func (n *Node) WithBinDir(path string) string {
	if n.BinDir == "" {
		return path
	}
	return n.BinDir + ":" + path
}
