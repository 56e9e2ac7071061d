package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/services/scheduling"
)

// To cover a new feature, add its settings to slurmConf and a line to traits or to deeds. If it can
// keep a job waiting for good, removeObstacles must undo that.

const (
	submissions = 14
	// deedsDone is how many other requests users make.
	deedsDone = 8
)

func slurmConf(d dice) string {
	return fmt.Sprintf(`ClusterName=sim
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerType=sched/%s
SchedulerParameters=requeue_delay=%d,default_queue_depth=%d%s
SlurmdTimeout=20
ReturnToService=%d
KillWait=5
MinJobAge=%d
DefMemPerCPU=100
Licenses=cad:2
NodeName=n[1-3] CPUs=4 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
PartitionName=side Nodes=n3 MaxCPUsPerNode=2
`, pick(d, "backfill", "backfill", "builtin"), pick(d, 0, 0, 10), pick(d, 2, 100), pick(d, "", "", ",requeue_needs_proof"), d.IntN(3), pick(d, 5, 300))
}

// job is what a user submits, and what its script does once it runs.
type job struct {
	api.JobRequest
	script script
}

// script runs for least plus up to spread, and exits with code.
type script struct {
	least, spread time.Duration
	code          int
}

// traits are the ways in which a job can differ from the plainest.
var traits = []func(*world, *job){
	func(w *world, j *job) { j.Array = pick[api.Value](w.dice, "1-4", "0-6:2%2", "1-6%1") },
	func(w *world, j *job) { j.Ntasks = pick(w.dice, 2, 3, 6) },
	func(_ *world, j *job) { j.Nodes = "2" },
	func(_ *world, j *job) { j.Exclusive = true },
	func(_ *world, j *job) { j.MemPerCPU = "400" },
	func(_ *world, j *job) { j.Licenses = "cad" },
	func(_ *world, j *job) { j.Partition = "side,main" },
	func(_ *world, j *job) { j.Hold = true },
	func(_ *world, j *job) { j.Begin = "now+30" },
	func(_ *world, j *job) { j.Requeue = new(false) },
	func(_ *world, j *job) { j.script.code = 3 },
	func(_ *world, j *job) { j.script.spread = time.Millisecond },
	func(_ *world, j *job) { j.Time = "2" },
	func(_ *world, j *job) { j.Time, j.Signal, j.script.least = "1", "B:USR1@20", 55*time.Second },
	func(_ *world, j *job) { j.Name, j.Dependency = "lone", "singleton" },
	func(w *world, j *job) {
		j.Dependency = pick[api.Value](w.dice, "after:", "afterok:", "afterany:", "afternotok:", "aftercorr:") + w.someJob()
		j.KillOnInvalidDep = new(w.chance(0.5))
	},
}

// deeds are what users do besides submitting.
var deeds = []func(*world){
	func(w *world) {
		ask(w.login, w.someUser(), scheduling.Cancel, api.CancelRequest{Filter: w.someTasks(), Signal: pick(w.dice, 0, 0, 10)})
	},
	func(w *world) { w.control(pick(w.dice, api.Requeue, api.Requeue, api.RequeueHold), w.someTasks()) },
	func(w *world) { w.control(pick(w.dice, api.Hold, api.Release, api.Top), w.someTasks()) },
	func(w *world) { w.control(pick(w.dice, api.Suspend, api.Resume), w.someTasks()) },
	func(w *world) {
		set := pick(w.dice, map[string]api.Value{"TimeLimit": "1"}, map[string]api.Value{"Nice": "5"}, map[string]api.Value{"Dependency": ""})
		ask(w.login, w.someUser(), scheduling.UpdateJobs, api.UpdateJobsRequest{Filter: w.someTasks(), Set: set})
	},
	func(w *world) {
		w.setNode(pick(w.dice, w.machines...).node.Name, pick[api.Value](w.dice, "drain", "down", "idle"))
	},
}

// planWorkload spreads users' requests over the storm.
func (w *world) planWorkload() {
	chosenTraits, chosenDeeds := some(w.dice, traits), some(w.dice, deeds)
	for range submissions {
		w.after(w.upTo(stormLength), func() {
			jobs := make([]job, pick(w.dice, 1, 1, 3))
			for i := range jobs {
				jobs[i] = job{api.JobRequest{Script: "#!/bin/sh\n"}, script{spread: 15 * time.Second}}
				for range w.IntN(3) {
					pick(w.dice, chosenTraits...)(w, &jobs[i])
				}
			}
			w.login.submit(w.someUser(), jobs...)
		})
	}
	for range deedsDone {
		w.after(w.upTo(stormLength), func() { pick(w.dice, chosenDeeds...)(w) })
	}
}

// removeObstacles undoes what users and faults did that keeps jobs waiting by design. It asks for
// nothing otherwise, since any request could wake a scheduler that had wrongly gone to sleep.
func (w *world) removeObstacles() {
	for job := range w.referee.state.Jobs() {
		itself := api.JobFilter{IDs: []api.Value{api.Value(fmt.Sprint(job.ID))}}
		switch {
		case job.State == api.Suspended:
			w.control(api.Resume, itself)
		case job.State != api.Pending:
		case job.Dependencies() == cluster.Failed:
			ask(w.login, admin, scheduling.Cancel, api.CancelRequest{Filter: itself})
		case job.Hold != "":
			w.control(api.Release, itself)
		}
	}
	for _, node := range w.referee.state.Nodes {
		if node.Down || node.Drain {
			w.setNode(node.Name, "idle")
		}
	}
}

func (w *world) control(action api.Action, filter api.JobFilter) {
	ask(w.login, admin, scheduling.Control, api.ControlRequest{Action: action, Filter: filter})
}

func (w *world) setNode(name string, state api.Value) {
	ask(w.login, admin, scheduling.UpdateNodes, api.UpdateNodesRequest{Nodes: name, Set: map[string]api.Value{"State": state, "Reason": "test"}})
}

func (w *world) someUser() string { return pick(w.dice, userNames...) }

// someJob is the id of a job or an array that squeue would show, if there is one.
func (w *world) someJob() api.Value {
	jobs := slices.Collect(w.referee.state.Jobs())
	if len(jobs) == 0 {
		return "1"
	}
	return api.Value(fmt.Sprint(pick(w.dice, jobs[len(jobs)/2:]...).Family()))
}

func (w *world) someTasks() api.JobFilter {
	return api.JobFilter{IDs: []api.Value{w.someJob() + pick[api.Value](w.dice, "", "", "", "_2", "_[1-3]")}}
}
