package slurmconf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxNodeCPUs is Slurm's limit too.
const maxNodeCPUs = 65535

// nodeDraft is a NodeName line on top of the DEFAULT lines before it. CPUs and Sockets stay zero
// unless they are given.
type nodeDraft struct {
	api.NodeConfig
	names, hostnames, addrs []string
	ports                   []int
	socketsPerBoard         int
}

func isDefault(line []pair) bool { return strings.EqualFold(line[0].value, "DEFAULT") }

// readNodes leaves the nodes sorted by name, as Slurm does.
func (l *loader) readNodes(lines [][]pair) {
	var defaults target
	nodeKeys().setDefaults(&defaults)
	for _, line := range lines {
		if l.full() {
			break
		}
		into := defaults
		given := l.apply(nodeKeys(), &into, line)
		if isDefault(line) {
			defaults = into
		} else if _, named := given["NodeName"]; named {
			if err := l.addNodes(line[0].at, into.node); err != nil {
				l.fail(line[0].at, err)
			}
		}
	}
	slices.SortFunc(l.cfg.Nodes, func(a, b api.NodeConfig) int { return hostlist.Compare(a.Name, b.Name) })
	for i := range l.cfg.Nodes {
		l.nodeIndex[l.cfg.Nodes[i].Name] = i
	}
}

// addNodes adds what it can even if the line is wrong, or each partition would repeat the error.
func (l *loader) addNodes(at position, draft nodeDraft) error {
	if len(l.cfg.Nodes)+len(draft.names) > hostlist.MaxHosts {
		return fmt.Errorf("there are more than %d nodes", hostlist.MaxHosts)
	}
	model := draft.sized()
	if draft.CPUs != 0 && draft.CPUs != model.CPUs {
		l.note(at, nodeKeys().section, "CPUs", verdict{ClassUnsupported, fmt.Sprintf(
			"%d is not the number of sockets, cores or threads, so %d is used, as in Slurm", draft.CPUs, model.CPUs)})
	}
	var taken []string
	for i, name := range draft.names {
		if _, exists := l.nodeIndex[name]; exists {
			taken = append(taken, name)
			continue
		}
		node := model
		node.Name, node.Port, node.Gres = name, nth(draft.ports, i), slices.Clone(model.Gres)
		node.Hostname = cmp.Or(nth(draft.hostnames, i), name)
		node.Addr = cmp.Or(nth(draft.addrs, i), node.Hostname)
		l.nodeIndex[name] = len(l.cfg.Nodes)
		l.cfg.Nodes = append(l.cfg.Nodes, node)
	}
	if len(taken) > 0 {
		return fmt.Errorf("NodeName: %.80s is already defined", hostlist.FoldSorted(taken))
	}
	return draft.check(model)
}

// nth picks a node's value from a list with one for each node, or one for all.
func nth[V any](values []V, i int) (value V) {
	if len(values) == 0 {
		return value
	}
	return values[min(i, len(values)-1)]
}

// sized works out whichever of Sockets and CPUs is missing. CPUs may count sockets, cores or
// threads, and any other number gives way to the number of threads.
func (d nodeDraft) sized() api.NodeConfig {
	node := d.NodeConfig
	perSocket := node.CoresPerSocket * node.ThreadsPerCore
	if d.socketsPerBoard > 0 {
		node.Sockets = node.Boards * d.socketsPerBoard
	} else if node.Sockets == 0 && node.CPUs%perSocket == 0 {
		node.Sockets = node.CPUs / perSocket
	}
	node.Sockets = max(node.Sockets, node.Boards)
	if node.CPUs != node.Sockets && node.CPUs != node.Sockets*node.CoresPerSocket {
		// Each factor is capped first, so that the product cannot overflow.
		node.CPUs = min(node.Sockets, maxNodeCPUs+1) * perSocket
	}
	return node
}

func (d nodeDraft) check(node api.NodeConfig) error {
	for _, perNode := range []struct {
		key   string
		count int
	}{{"NodeHostname", len(d.hostnames)}, {"NodeAddr", len(d.addrs)}, {"Port", len(d.ports)}} {
		if perNode.count > 1 && perNode.count < len(d.names) {
			return fmt.Errorf("%s: %d are given for %d nodes", perNode.key, perNode.count, len(d.names))
		}
	}
	for _, name := range d.names {
		if _, err := identifier(name); err != nil {
			return fmt.Errorf("NodeName: %w", err)
		}
	}
	switch {
	case len(d.names) == 0:
		return errors.New("NodeName: the name is missing")
	case slices.ContainsFunc(d.names, isAll):
		return errors.New("NodeName: ALL stands for every node, and cannot name one")
	case node.CPUs > maxNodeCPUs:
		return fmt.Errorf("CPUs: the sockets, cores and threads come to more than %d", maxNodeCPUs)
	case node.MemSpecLimit > 0 && node.MemSpecLimit >= node.RealMemory:
		return fmt.Errorf("MemSpecLimit: %d leaves nothing of RealMemory=%d", node.MemSpecLimit, node.RealMemory)
	}
	return nil
}

func isAll(name string) bool { return strings.EqualFold(name, "ALL") }

// ports reads "6818", "6818-6821" or "[6818-6821]".
func ports(text string) ([]int, error) {
	words, err := hostlist.Expand("[" + strings.Trim(text, "[]") + "]")
	if err != nil {
		return nil, fmt.Errorf("expected a port or a range of ports, not %.40q", text)
	}
	numbers := make([]int, len(words))
	for i, word := range words {
		if numbers[i], err = between(1, 65535)(word); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

func (l *loader) readNodeSets(lines [][]pair) {
	for _, line := range lines {
		var into target
		l.apply(nodeSetKeys(), &into, line)
		set := into.nodeSet
		_, isNode := l.nodeIndex[set.Name]
		if set.Name == "" {
			continue
		}
		if isNode || isAll(set.Name) || findNodeSet(l.cfg, set.Name) != nil {
			l.fail(line[0].at, fmt.Errorf("NodeSet: the name %s is taken", set.Name))
			continue
		}
		members, err := resolveNodes(l.cfg, set.Nodes)
		if err != nil {
			l.fail(line[0].at, fmt.Errorf("Nodes: %w", err))
		}
		set.Nodes = hostlist.Fold(members)
		l.cfg.NodeSets = append(l.cfg.NodeSets, set)
	}
}

func findNodeSet(cfg *api.Config, name string) *api.NodeSet {
	if i := slices.IndexFunc(cfg.NodeSets, func(set api.NodeSet) bool { return set.Name == name }); i >= 0 {
		return &cfg.NodeSets[i]
	}
	return nil
}

func (l *loader) readDownNodes(lines [][]pair) {
	for _, line := range lines {
		var into target
		downNodesKeys().setDefaults(&into)
		l.apply(downNodesKeys(), &into, line)
		names, err := resolveNodes(l.cfg, line[0].value)
		if err != nil {
			l.fail(line[0].at, fmt.Errorf("DownNodes: %w", err))
		}
		for _, name := range names {
			node := &l.cfg.Nodes[l.nodeIndex[name]]
			node.State, node.Reason = into.node.State, into.node.Reason
		}
	}
}

// resolveNodes lists, in the configuration's order, the nodes of a hostlist that may also name
// node sets and ALL.
func resolveNodes(cfg *api.Config, list string) ([]string, error) {
	names, err := hostlist.Expand(list)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	wanted, features := make(map[string]bool, len(names)), map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	for _, set := range cfg.NodeSets {
		if !wanted[set.Name] {
			continue
		}
		delete(wanted, set.Name)
		features[set.Feature] = true
		members, err := hostlist.Expand(set.Nodes)
		if err != nil {
			return nil, err
		}
		for _, member := range members {
			wanted[member] = true
		}
	}
	all := slices.ContainsFunc(names, isAll)
	var found []string
	for i := range cfg.Nodes {
		node := &cfg.Nodes[i]
		if all || wanted[node.Name] || slices.ContainsFunc(node.Features, func(f string) bool { return features[f] }) {
			found = append(found, node.Name)
			delete(wanted, node.Name)
		}
	}
	if unknown := slices.DeleteFunc(names, func(name string) bool { return !wanted[name] || isAll(name) }); len(unknown) > 0 {
		return nil, unknownNodesError(hostlist.FoldSorted(unknown))
	}
	return found, nil
}

// unknownNodesError holds a hostlist.
type unknownNodesError string

func (e unknownNodesError) Error() string {
	return fmt.Sprintf("no NodeName or NodeSet line defines %.80s", string(e))
}
