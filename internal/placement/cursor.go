package placement

import "slices"

// A cursor yields the offers of the nodes that a search may add, asking about each node only when it
// gets there. A copy carries on from the same place by itself.
type cursor struct {
	*search
	// ready comes first, then nodes, which are of the given shape, then runs.
	ready []offer
	shape *shape
	nodes []int
	runs  []run
	// budget is the nodes left to look at, if limited.
	budget  int
	limited bool
}

func (c *cursor) stopAfter(nodes int) { c.budget, c.limited = nodes, true }

func (c *cursor) next() (offer, bool) {
	if len(c.ready) > 0 {
		o := c.ready[0]
		c.ready = c.ready[1:]
		return o, true
	}
	o, ok := c.seek()
	if ok {
		c.nodes = c.nodes[1:]
	}
	return o, ok
}

// peek moves on to the next offer and reports whether there is one.
func (c *cursor) peek() bool {
	_, ok := c.seek()
	return ok
}

// seek drops nodes until the first makes an offer.
func (c *cursor) seek() (offer, bool) {
	for {
		for ; len(c.nodes) > 0; c.nodes = c.nodes[1:] {
			if c.budget--; c.limited && c.budget < 0 {
				return offer{}, false
			}
			node := c.nodes[0]
			// Most nodes of a busy cluster fail this first test, which is much the cheapest.
			free := c.free(node)
			if free.CPUs < c.cpusPerTask {
				continue
			}
			if o := c.offerWith(node, c.shape, free); o.room > 0 && !c.excludes(node) && !c.requires(node) {
				return o, true
			}
		}
		if len(c.runs) == 0 {
			return offer{}, false
		}
		if next := c.runs[0]; c.admits(next.shape) {
			c.shape, c.nodes = next.shape, next.nodes
		}
		c.runs = c.runs[1:]
	}
}

// rank reads all that is left and puts it in another order.
func (c *cursor) rank(compare func(a, b offer) int) {
	var all []offer
	for o, ok := c.next(); ok; o, ok = c.next() {
		all = append(all, o)
	}
	slices.SortStableFunc(all, compare)
	c.ready = all
}
