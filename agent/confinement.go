package agent

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/agent/batch"
	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// confinement keeps a keeper's warden up to date. Each keeper needs a new one.
type confinement struct {
	// told is what the warden has, and from the orders that it was last compared with.
	told confine.Orders
	from *nodeapi.Orders
}

func newConfinement(node *batch.Node, mpsDir string) *confinement {
	return &confinement{told: confine.Orders{Node: node.Name, Host: node.Host, Visible: append(clusterFolders(node), mpsDir)}}
}

// clusterFolders are where a job finds the cluster's commands, and they find the cluster.
func clusterFolders(node *batch.Node) (folders []string) {
	for _, entry := range node.Env {
		if _, value, _ := strings.Cut(entry, "="); filepath.IsAbs(value) {
			folders = append(folders, filepath.Dir(value))
		}
	}
	if program, err := filepath.EvalSymlinks(filepath.Join(node.BinDir, "sbatch")); err == nil && node.BinDir != "" {
		folders = append(folders, node.BinDir, filepath.Dir(program))
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// update returns what must reach the keeper before any other command that follows from orders.
func (c *confinement) update(orders *nodeapi.Orders) []keeper.Command {
	if orders == c.from {
		return nil
	}
	first, allocations := c.from == nil, orders.Allocations
	if c.from = orders; orders.Confinement == nil {
		// Only suspensions concern the warden then, so the many short jobs of an array cost it nothing.
		allocations = slices.DeleteFunc(slices.Clone(allocations), func(a nodeapi.Allocation) bool { return !a.Suspended })
	}
	if !first && slices.EqualFunc(allocations, c.told.Allocations, sameState) && reflect.DeepEqual(orders.Confinement, c.told.Config) {
		return nil
	}
	c.told.Config, c.told.Allocations = orders.Confinement, allocations
	return []keeper.Command{{Confine: new(c.told)}}
}

// sameState need not compare what a run holds, which never changes.
func sameState(a, b nodeapi.Allocation) bool { return a.RunID == b.RunID && a.Suspended == b.Suspended }
