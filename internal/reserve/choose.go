package reserve

import (
	"cmp"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const allNodes = "ALL"

func (d *draft) partial() bool { return len(d.cores) > 0 || d.cpus > 0 || len(d.gres) > 0 }

// settleNodes chooses the nodes, or their parts, if any setting has asked for some.
func (d *draft) settleNodes() *api.Error {
	partition := d.Site.Partition(d.Partition)
	if d.Partition != "" && partition == nil {
		return api.ErrInvalidPartition
	}
	switch {
	case d.named == allNodes && partition != nil:
		d.named = partition.Nodes
	case d.named == allNodes:
		names := make([]string, len(d.Site.Config.Nodes))
		for i := range names {
			names[i] = d.Site.Config.Nodes[i].Name
		}
		d.named = hostlist.Fold(names)
	case d.named == "" && d.nodeCount == 0 && d.partial() && d.Has(api.SpecNodes):
		d.named = d.Nodes // New counts alone do not move it off the nodes that were named.
	}
	var refusal *api.Error
	switch {
	case !d.choose:
	case d.partsLost && d.named != "" && !d.partial():
		return invalid("To change the nodes of a reservation of parts, give CoreCnt or TRES again")
	case d.nodeCount > 0 || d.partial():
		if partition = cmp.Or(partition, d.Site.Default()); d.named == "" && partition == nil {
			return api.ErrInvalidPartition.WithDetail("there is no default partition to choose nodes from")
		}
		refusal = d.chooseFrom(partition)
	case d.named != "":
		d.Nodes, d.Shares = d.named, nil
		d.setFlag(api.SpecNodes, true)
	}
	if refusal == nil && d.Nodes == "" && len(d.Licenses) == 0 {
		return invalid("CoreCnt, Nodes, NodeCnt, TRES or Licenses must be specified")
	}
	d.setFlag(api.AnyNodes, d.Nodes == "")
	return refusal
}

func (d *draft) chooseFrom(partition *placement.Partition) *api.Error {
	if d.named == "" {
		d.Partition = partition.Name
	}
	var pool *placement.Partition
	if d.named != "" {
		pool = d.Site.Pool(d.named)
	} else {
		pool = d.Site.Pool(partition.Nodes)
	}
	wanted, refusal := d.requests(pool)
	var names []string
	var shares []api.Share
	for i := 0; refusal == nil && i < len(wanted); i++ {
		var found []api.Share
		found, refusal = d.fit(pool, &wanted[i])
		for _, share := range found {
			names, shares = append(names, share.Node), append(shares, api.Share{Node: share.Node, CPUs: share.CPUs, Gres: share.Gres})
		}
	}
	if d.Nodes, d.Shares = d.hostlistOf(names), nil; d.partial() {
		d.Shares = shares
	}
	d.setFlag(api.SpecNodes, d.named != "" && d.nodeCount == 0)
	return refusal
}

// requests puts the counts as a job would: once, or for each node if CoreCnt lists them.
func (d *draft) requests(pool *placement.Partition) ([]api.Resources, *api.Error) {
	if len(pool.NodeIndexes) == 0 {
		return nil, errBusy.WithDetail("there are no nodes to choose from")
	}
	base := api.Resources{
		MinNodes: d.nodeCount, MaxNodes: d.nodeCount, Tasks: d.cpus, MemPerNode: 1, Constraint: d.Features,
		Exclusive: !d.partial(), GresPerJob: strings.Join(d.gres, ","),
	}
	if d.nodeCount == 0 {
		base.Required = d.named
	}
	if len(d.cores) == 1 {
		base.Tasks, base.CPUsPerTask = d.cores[0], threadsOf(&d.Site.Config.Nodes[pool.NodeIndexes[0]])
	}
	if len(d.cores) <= 1 {
		return []api.Resources{base}, nil
	}
	names, _ := hostlist.Expand(d.named) // It was made here.
	if len(names) != len(d.cores) || len(d.gres) > 0 {
		return nil, invalid("A list of CoreCnt has one count for each of Nodes, and goes with no generic resources")
	}
	each := make([]api.Resources, len(names))
	for i, name := range names {
		node, _ := d.Site.NodeIndex(name)
		each[i] = api.Resources{Required: name, MaxNodes: 1, Tasks: d.cores[i], CPUsPerTask: threadsOf(&d.Site.Config.Nodes[node]), MemPerNode: 1}
	}
	return each, nil
}

// fit prefers what no job will hold, even where it need not mind them.
func (d *draft) fit(pool *placement.Partition, wanted *api.Resources) ([]api.Share, *api.Error) {
	request, err := pool.Request(wanted)
	if err != nil {
		return nil, api.Errorf(api.CodeInvalidOption, "%v", err)
	}
	rivals := d.rivals()
	offered := func(node int) placement.Free {
		if d.named == "" && !d.InService(node) {
			return placement.Free{}
		}
		return d.unreserved(node, rivals)
	}
	shares, fits := request.Fit(func(node int) placement.Free { return offered(node).Less(d.busy(node)) })
	if !fits && !d.minds() {
		shares, fits = request.Fit(offered)
	}
	if _, ever := request.Fit(d.Site.Capacity); !ever {
		return nil, api.Errorf(api.CodeNodeConfig, "Requested node configuration is not available")
	} else if !fits {
		return nil, errBusy
	}
	return shares, nil
}
