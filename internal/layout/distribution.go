package layout

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Method is a way of dealing ranks out to nodes.
type Method string

// The methods, as --distribution spells them.
const (
	Block     Method = "block"
	Cyclic    Method = "cyclic"
	Plane     Method = "plane"
	Arbitrary Method = "arbitrary"
)

// Distribution is the value of --distribution.
type Distribution struct {
	Method Method
	// PlaneSize is how many consecutive ranks a node takes at each turn.
	PlaneSize int
	// Pack fills each node before the next, where otherwise tasks are spread evenly.
	Pack bool
}

var errDistribution = errors.New("Invalid --distribution specification")

// ParseDistribution reads NODES[:SOCKETS[:CORES]][,Pack|NoPack]. The second and third levels are only checked.
func ParseDistribution(text string) (Distribution, error) {
	d := Distribution{Method: Block}
	if text == "" {
		return d, nil
	}
	for part := range strings.SplitSeq(strings.ToLower(text), ",") {
		levels := strings.Split(part, ":")
		if len(levels) > 3 || slices.ContainsFunc(levels[1:], unknownLevel) {
			return d, errDistribution
		}
		switch first, size, sized := strings.Cut(levels[0], "="); {
		case first == string(Plane):
			number, err := strconv.ParseUint(size, 10, 16)
			if err != nil || number == 0 {
				return d, errDistribution
			}
			d.Method, d.PlaneSize = Plane, int(number)
		case sized:
			return d, errDistribution
		case first == "pack", first == "nopack":
			d.Pack = first == "pack"
		case first == string(Block), first == string(Cyclic), first == string(Arbitrary):
			d.Method = Method(first)
		case first != "*":
			return d, errDistribution
		}
	}
	return d, nil
}

func unknownLevel(word string) bool {
	return word != "*" && word != "block" && word != "cyclic" && word != "fcyclic"
}

// Ranks returns the ranks on each of a step's nodes, in rising order. For Arbitrary, hosts names
// the node of each rank, as the step's required nodes did.
func (d Distribution) Ranks(shares []api.Share, hosts []string) [][]int {
	ranks := make([][]int, len(shares))
	if d.Method == Arbitrary {
		index := indexOf(shares)
		for rank, host := range hosts {
			ranks[index[host]] = append(ranks[index[host]], rank)
		}
		return ranks
	}
	total := 0
	for _, share := range shares {
		total += share.Tasks
	}
	turn := total
	if d.Method != Block {
		turn = max(1, d.PlaneSize)
	}
	for rank := 0; rank < total; {
		for i, share := range shares {
			for range min(turn, share.Tasks-len(ranks[i])) {
				ranks[i] = append(ranks[i], rank)
				rank++
			}
		}
	}
	return ranks
}

// spread says how many of the tasks each node runs: at least one, and no more than its room until
// every node is full. Past that they go round evenly.
func (d Distribution) spread(tasks int, nodes []offer) []int {
	counts := slices.Repeat([]int{1}, len(nodes))
	left := tasks - len(nodes)
	deal := func(turn int, limit func(offer) int) {
		for dealt := true; left > 0 && dealt; {
			dealt = false
			for i := range counts {
				// The task that each node began with is part of its first turn.
				if more := min(turn-counts[i]%turn, limit(nodes[i])-counts[i], left); more > 0 {
					counts[i], left, dealt = counts[i]+more, left-more, true
				}
			}
		}
	}
	turn := max(1, d.PlaneSize)
	if d.Pack {
		turn = tasks
	}
	deal(turn, func(o offer) int { return o.room })
	deal(1, func(o offer) int { return o.most })
	return counts
}

func indexOf(shares []api.Share) map[string]int {
	index := make(map[string]int, len(shares))
	for i, share := range shares {
		index[share.Node] = i
	}
	return index
}
