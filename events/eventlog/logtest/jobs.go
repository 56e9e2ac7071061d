package logtest

import (
	"fmt"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Configured gives a cluster the node n1 in the partition main.
func Configured(minJobAge int) *events.Configured {
	return &events.Configured{Digest: "test", Config: api.Config{
		ClusterName: "test", MinJobAge: minJobAge,
		Nodes: []api.NodeConfig{{Name: "n1", CPUs: 1000, Boards: 1, Sockets: 1, CoresPerSocket: 1000, ThreadsPerCore: 1, RealMemory: 1000}},
		Partitions: []api.Partition{{
			Name: "main", Nodes: "n1", State: api.PartitionUp, Default: true,
			MaxTime: api.Unlimited, MaxNodes: api.Unlimited, MaxCPUsPerNode: api.Unlimited,
		}},
	}}
}

// Submitted is a job with as much in it as one from sbatch, and a command line of its own.
func Submitted(id uint64) *events.JobSubmitted {
	return &events.JobSubmitted{Job: id, Owner: api.Owner{User: "ann", UID: 1000, Group: "ann", GID: 1000}, Spec: api.JobSpec{
		Name: "align.sh", Partitions: []string{"main"}, Resources: api.Resources{MinNodes: 1, Tasks: 1, CPUsPerTask: 1}, TimeLimit: 60,
		Requeue: true, WorkDir: "/home/ann/genomes", Umask: 0o22, Args: []string{fmt.Sprint("sample-", id)},
		Command: "/home/ann/genomes/align.sh", SubmitLine: fmt.Sprint("sbatch align.sh sample-", id), SubmitHost: "login1",
	}}
}

// Lives hands over the frames in which count jobs, from the id first on, are submitted, run and end.
func Lives(first uint64, count int, write func(events.Writer, ...events.Event)) {
	var submitted, allocated, ran, finished []events.Event
	for id := first; id < first+uint64(count); id++ {
		run, usage := nodeapi.RunID{Job: id}, &api.Usage{UserMicros: int64(id) * 997 % 1e6, SystemMicros: 1200, MaxRSSBytes: 4 << 20}
		submitted = append(submitted, Submitted(id))
		allocated = append(allocated, &events.JobAllocated{Job: id, Partition: "main", Shares: []api.Share{{Node: "n1", CPUs: 1, Tasks: 1}}})
		ran = append(ran, &events.RunStarted{Run: run}, &events.RunEnded{Run: run, End: nodeapi.RunEnd{Usage: usage}})
		finished = append(finished, &events.JobFinished{Job: id, State: api.Completed})
	}
	write(events.Submission, submitted...)
	write(events.Scheduling, allocated...)
	write(events.Node, ran...)
	write(events.Scheduling, finished...)
}
