package main

import (
	"cmp"
	"math/rand/v2"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type placer func(*placement.Request, func(node int) placement.Free) ([]api.Share, bool)

// firstFit takes the first node that has room, by showing the request that node alone.
func firstFit(request *placement.Request, free func(node int) placement.Free) ([]api.Share, bool) {
	first := -1
	return request.Fit(func(node int) placement.Free {
		if first < 0 && request.Lacks(node, free(node)) == "" {
			first = node
		}
		if node != first {
			return placement.Free{}
		}
		return free(node)
	})
}

// outcome has parts of all GPUs, and a count of nodes.
type outcome struct{ allocated, atFirstRefusal, emptyAtHalf float64 }

func fill(site *placement.Site, tasks []task, place placer, random *rand.Rand) (got outcome) {
	free, supply := make([]placement.Free, len(site.Config.Nodes)), 0
	for node := range free {
		free[node] = site.Capacity(node)
		supply += free[node].GPUs * wholeGPU
	}
	for asked, given := 0, 0; asked*100 < supply*demandPercent; {
		next := tasks[random.IntN(len(tasks))]
		asked += next.gpuMilli
		shares, fits := place(next.request, func(node int) placement.Free { return free[node] })
		if !fits {
			got.atFirstRefusal = cmp.Or(got.atFirstRefusal, got.allocated)
			continue
		}
		node, _ := site.NodeIndex(shares[0].Node)
		free[node] = free[node].Less(site.Held(node, &shares[0]))
		if 2*given < supply && 2*(given+next.gpuMilli) >= supply {
			got.emptyAtHalf = emptyNodes(site, free)
		}
		given += next.gpuMilli
		got.allocated = float64(given) / float64(supply)
	}
	return got
}

func emptyNodes(site *placement.Site, free []placement.Free) (count float64) {
	for node := range free {
		if capacity := site.Capacity(node); capacity.GPUs > 0 && free[node].CPUs == capacity.CPUs {
			count++
		}
	}
	return count
}
