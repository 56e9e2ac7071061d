package accounting

import (
	"maps"
	"strings"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// nodeHistory notes when a node's resources or its availability change. A new one starts by restating
// every node, which changes no answer.
type nodeHistory struct {
	site *placement.Site
	// last is by node name.
	last map[string]clickhouse.NodeRow
	rows []clickhouse.NodeRow
}

// clusterRow is the name under which licences are counted.
const clusterRow = ""

func (h *nodeHistory) add(state *cluster.State, changes *cluster.Changes) {
	reshaped, nodes := h.site != state.Site, changes.Nodes
	if reshaped || changes.Reserved {
		nodes = state.Nodes
	}
	if reshaped {
		h.reshape(state)
	}
	for _, node := range nodes {
		index, known := state.Site.NodeIndex(node.Name)
		if !known {
			continue
		}
		row := h.last[node.Name]
		if reshaped {
			row.TRES = countsOf(state, []int{index}, false)
		}
		h.note(state, node.Name, availability(state, index), row.TRES)
	}
}

func (h *nodeHistory) reshape(state *cluster.State) {
	if h.site == nil {
		h.last = map[string]clickhouse.NodeRow{}
	}
	h.site = state.Site
	for name := range h.last {
		if name != clusterRow && state.Node(name) == nil {
			h.note(state, name, clickhouse.NodeAbsent, nil)
		}
	}
	h.note(state, clusterRow, clickhouse.NodeUp, countsOf(state, nil, true))
}

func (h *nodeHistory) note(state *cluster.State, name, availability string, counts map[string]int64) {
	if last := h.last[name]; last.State != availability || !maps.Equal(last.TRES, counts) {
		h.last[name] = clickhouse.NodeRow{Node: name, Sequence: state.Seq, Time: state.Now(), State: availability, TRES: counts}
		h.rows = append(h.rows, h.last[name])
	}
}

// countsOf has either the licences, or all but them.
func countsOf(state *cluster.State, nodes []int, licenses bool) map[string]int64 {
	catalog, counts := state.Ledger().Catalog, map[string]int64{}
	for i, count := range catalog.Total(state.Site, nodes) {
		if name := catalog.Names[i]; count > 0 && strings.HasPrefix(name, tres.LicensePrefix) == licenses {
			counts[name] = count
		}
	}
	return counts
}

// availability counts a draining node as down only once its jobs have left.
func availability(state *cluster.State, index int) string {
	node, configured := state.Nodes[index], state.Config().Nodes[index].State
	switch _, maintenance := state.Reserved(index); {
	case node.Machine == nil && configured == string(api.NodeFuture), node.Power.Stage == events.PoweredDown && configured == string(api.FlagCloud):
		return clickhouse.NodeAbsent
	case maintenance:
		return clickhouse.NodeMaintenance
	case node.Down || (node.Drain || node.Fail) && node.Held.CPUs == 0:
		return clickhouse.NodeDown
	}
	return clickhouse.NodeUp
}
