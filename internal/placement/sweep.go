package placement

import (
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// A Sweep fits one request many times, while what is free only shrinks. Nodes are handed out from the
// front, so each Fit alone would pass all that the earlier ones filled. A Sweep passes each once.
type Sweep struct {
	request *Request
	// most is the most that any fit will find free on a node, now or later.
	most func(node int) Free
	// runs are the partition's, less the nodes at the front that are of no more use.
	runs      []run
	preferred *Sweep
}

// Sweep starts at the partition's first node. What most returns for a node must never grow.
func (r *Request) Sweep(most func(node int) Free) *Sweep {
	w := &Sweep{request: r, most: most, runs: slices.Clone(r.part.runs)}
	if r.preferred != nil {
		w.preferred = r.preferred.Sweep(most)
	}
	return w
}

// Fit chooses as Request.Fit does.
func (w *Sweep) Fit(free func(node int) Free) ([]api.Share, bool) {
	if w.request.overLimit {
		return nil, false
	}
	if w.preferred != nil {
		if shares, ok := w.preferred.Fit(free); ok {
			return shares, true
		}
	}
	w.advance()
	return w.request.fitAmong(w.runs, free)
}

func (w *Sweep) advance() {
	for ; len(w.runs) > 0; w.runs = w.runs[1:] {
		first := &w.runs[0]
		if !w.request.admitsInAnyOption(first.shape) {
			continue
		}
		for ; len(first.nodes) > 0; first.nodes = first.nodes[1:] {
			if free := w.most(first.nodes[0]); free.CPUs > 0 {
				if room, _ := w.request.room(first.shape, free); room > 0 {
					return
				}
			}
		}
	}
}
