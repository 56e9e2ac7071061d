// Packing measures how much of a cluster's GPUs Sluice's placement can allocate, beside first fit.
//
//	go run ./loadtest/packing -nodes openb_node_list_all_node.csv.gz -tasks openb_pod_list_default.csv.gz
//
// The files are those of Alibaba's cluster-trace-gpu-v2023. Its tasks never fill its cluster, so they are
// drawn at random, and none leaves, until they have asked for 130% of the GPUs. One that finds no room is dropped.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/sluice-hpc/sluice/internal/placement"
)

const demandPercent = 130

func main() {
	nodes, tasks := flag.String("nodes", "", "the trace's list of nodes"), flag.String("tasks", "", "the trace's list of tasks")
	seeds := flag.Int("seeds", 10, "how many draws to average")
	flag.Parse()
	if err := run(*nodes, *tasks, *seeds); err != nil {
		fmt.Fprintln(os.Stderr, "packing:", err)
		os.Exit(1)
	}
}

func run(nodesPath, tasksPath string, seeds int) error {
	site, err := readSite(nodesPath)
	if err != nil {
		return err
	}
	tasks, err := readTasks(tasksPath, site)
	if err != nil {
		return err
	}
	fmt.Println("placement  GPUs allocated  at the first refusal  empty GPU nodes at half load")
	for _, method := range []struct {
		name  string
		place placer
	}{{"first fit", firstFit}, {"sluice", (*placement.Request).Fit}} {
		var mean outcome
		for seed := range seeds {
			got := fill(site, tasks, method.place, rand.New(rand.NewPCG(uint64(seed), 0)))
			mean = outcome{mean.allocated + got.allocated, mean.atFirstRefusal + got.atFirstRefusal, mean.emptyAtHalf + got.emptyAtHalf}
		}
		n := float64(seeds)
		fmt.Printf("%-9s  %13.1f%%  %19.1f%%  %28.0f\n", method.name, 100*mean.allocated/n, 100*mean.atFirstRefusal/n, mean.emptyAtHalf/n)
	}
	return nil
}
