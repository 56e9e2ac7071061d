package pmi

import (
	"fmt"
	"strings"
)

// Mapping is the value of PMI_process_mapping, which tells MPI which ranks share a node. Each block,
// such as (0,2,4), gives a first node, a number of nodes and the consecutive ranks on each, and
// readers go round the blocks until every rank has a node. A layout too irregular to fit in a value
// gives "", and MPI then compares host names.
func Mapping(nodeOfRank []int) string {
	for _, ranks := range []int{len(nodeOfRank), period(nodeOfRank)} {
		if text := blocks(nodeOfRank[:ranks]); ranks > 0 && len(text) < MaxValueBytes {
			return text
		}
	}
	return ""
}

func blocks(nodeOfRank []int) string {
	type block struct{ first, nodes, ranks int }
	var list []block
	for rest := nodeOfRank; len(rest) > 0; {
		ranks := 1
		for ranks < len(rest) && rest[ranks] == rest[0] {
			ranks++
		}
		if last := len(list) - 1; last >= 0 && list[last].ranks == ranks && list[last].first+list[last].nodes == rest[0] {
			list[last].nodes++
		} else {
			list = append(list, block{rest[0], 1, ranks})
		}
		rest = rest[ranks:]
	}
	var text strings.Builder
	for _, b := range list {
		fmt.Fprintf(&text, ",(%d,%d,%d)", b.first, b.nodes, b.ranks)
	}
	return "(vector" + text.String() + ")"
}

// period is the length of the shortest start of list that gives all of it when repeated.
func period(list []int) int {
	// border[n] is the length of the longest proper start of list[:n] that is also its end.
	border := make([]int, len(list)+1)
	for i := 1; i < len(list); i++ {
		length := border[i]
		for length > 0 && list[i] != list[length] {
			length = border[length]
		}
		if list[i] == list[length] {
			border[i+1] = length + 1
		}
	}
	return len(list) - border[len(list)]
}
