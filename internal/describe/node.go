package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Gres lists a node's generic resources, as "gpu:a100:4,fpga:3".
func Gres(node *api.Node) string {
	return listGres(node, func(g *api.Gres) string { return strconv.FormatInt(g.Count, 10) })
}

// GresUsed lists those that jobs hold, as "gpu:a100:2(IDX:0,3),fpga:1".
func GresUsed(node *api.Node) string {
	return listGres(node, func(g *api.Gres) string {
		held := slices.DeleteFunc(slices.Clone(node.AllocGres), func(grant api.Grant) bool {
			return !strings.EqualFold(grant.Name, g.Name) || g.Type != "" && grant.Type != g.Type
		})
		return amount(held, len(g.Devices) > 0 || gres.OnGPU(api.Grant{Name: strings.ToLower(g.Name)}))
	})
}

// GresDrained lists a node's failed GPUs.
func GresDrained(node *api.Node) string {
	var failed []api.Grant
	for _, fault := range node.FailedGPUs {
		grant := api.Grant{Name: api.GPU, Device: fault.Device, Count: 1}
		if resource, _ := gres.Find(node.Config.Gres, grant); resource != nil {
			grant.Type = resource.Type
		}
		failed = append(failed, grant)
	}
	return cmp.Or(Grants(failed), "N/A")
}

// NodeGres adds up what a node has at any one time.
func NodeGres(node *api.Node) (amounts []api.GresCount) {
	for _, g := range node.Config.Gres {
		if !slices.Contains(g.Flags, api.GresDynamic) {
			amounts = gres.Sum(amounts, []api.Grant{{Name: strings.ToLower(g.Name), Type: g.Type, Count: g.Count}})
		}
	}
	return amounts
}

// Grants lists what a job holds on one node, as "gpu:a100:2(IDX:0,3),fpga(CNT:1)".
func Grants(grants []api.Grant) string {
	var items []string
	for _, sum := range gres.Sum(nil, grants) {
		own := slices.DeleteFunc(slices.Clone(grants), func(g api.Grant) bool { return g.Name != sum.Name || g.Type != sum.Type })
		if label := gres.Label(sum.Name, sum.Type); own[0].Device == api.NoDevice {
			items = append(items, fmt.Sprintf("%s(CNT:%d)", label, sum.Count))
		} else {
			items = append(items, label+":"+amount(own, true))
		}
	}
	return strings.Join(items, ",")
}

func amount(grants []api.Grant, withIndices bool) string {
	var (
		count   int64
		indices []string
	)
	for _, grant := range grants {
		count, indices = count+grant.Count, append(indices, strconv.Itoa(grant.Device))
	}
	if !withIndices {
		return strconv.FormatInt(count, 10)
	}
	if set, err := taskset.Parse(strings.Join(indices, ",")); err == nil && count > 0 {
		return fmt.Sprintf("%d(IDX:%s)", count, set)
	}
	return fmt.Sprintf("%d(IDX:N/A)", count)
}

func listGres(node *api.Node, amount func(*api.Gres) string) string {
	items := make([]string, len(node.Config.Gres))
	for i := range node.Config.Gres {
		g := &node.Config.Gres[i]
		items[i] = gres.Label(g.Name, g.Type) + ":" + amount(g)
	}
	return cmp.Or(strings.Join(items, ","), Null)
}

// NodeTRES is what a node has, as "cpu=8,mem=16000M,billing=8,gres/gpu=4".
func NodeTRES(node *api.Node, tracked []string) string {
	own := fmt.Sprintf("cpu=%d,mem=%s,billing=%[1]d", node.Config.CPUs, memsize.Format(node.Config.RealMemory))
	return strings.Join(append([]string{own}, GresTRES(gres.Tracked(NodeGres(node), tracked))...), ",")
}

// AllocatedTRES is what jobs hold of that.
func AllocatedTRES(node *api.Node, tracked []string) string {
	var items []string
	if node.AllocCPUs > 0 {
		items = append(items, fmt.Sprintf("cpu=%d", node.AllocCPUs))
	}
	// A suspended job holds memory and no CPUs.
	if node.AllocMem > 0 {
		items = append(items, "mem="+memsize.Format(node.AllocMem))
	}
	return strings.Join(append(items, GresTRES(gres.Tracked(gres.Sum(nil, node.AllocGres), tracked))...), ",")
}

// Hostname is a node's own name unless another is configured.
func Hostname(config *api.NodeConfig) string { return cmp.Or(config.Hostname, config.Name) }

// Address is a node's host name unless an address is configured.
func Address(config *api.NodeConfig) string { return cmp.Or(config.Addr, Hostname(config)) }

// States lists a node's base state and then its flags.
func States(node *api.Node) []string {
	states := []string{string(node.State)}
	for _, flag := range node.Flags {
		states = append(states, string(flag))
	}
	return states
}
