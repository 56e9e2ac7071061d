package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// history makes up a log. Its facts name jobs, runs and steps that exist or lately did, and heed
// nothing else, so they cross in every way that the services' can, and in many that theirs cannot.
type history struct {
	random *rand.Rand
	state  *State
	// focus is the job that the next fact is about.
	focus *Job
}

// inventors has an entry for each kind of event, with how often it comes. Between them they must
// give a value to every field of the state.
var inventors = []struct {
	weight int
	invent func(history) events.Event
}{
	{12, history.submitted},
	{4, func(h history) events.Event {
		return &events.ArraySplit{Job: h.focus.ID, Tasks: pick(h, "1", "2", "4", "1-3")}
	}},
	{1, func(h history) events.Event {
		return &events.ArrayThrottled{Job: h.focus.Family(), Throttle: pick(h, 0, 2)}
	}},
	{1, func(h history) events.Event { return &events.JobHeld{Job: h.focus.ID, Hold: events.HeldByAdmin} }},
	{2, func(h history) events.Event { return &events.JobReleased{Job: h.focus.ID} }},
	{2, func(h history) events.Event {
		spec, anew := h.spec(), h.rarely()
		if !anew && h.focus.Spec != nil {
			spec.Dependencies = h.focus.Spec.Dependencies
		}
		return &events.JobUpdated{Job: h.focus.ID, Spec: spec, NewDependencies: anew}
	}},
	{14, func(h history) events.Event {
		return &events.JobAllocated{Job: h.focus.ID, Partition: "main", Shares: h.shares(), TimeLimit: pick(h, 0, 0, 1), Backfilled: h.rarely()}
	}},
	{3, func(h history) events.Event {
		return &events.JobSignalled{Job: h.focus.ID, Signal: 10, Step: pick(h, nil, nil, new(0)), Warning: h.rarely()}
	}},
	{2, func(h history) events.Event {
		return &events.JobStopOrdered{Job: h.focus.ID, Cause: nodeapi.StopNodeFailure, By: h.actor()}
	}},
	{2, func(h history) events.Event { return &events.JobSuspended{Job: h.focus.ID} }},
	{3, func(h history) events.Event {
		return &events.JobPreempted{Job: h.focus.ID, For: 1, Mode: pick(h, api.PreemptSuspend, api.PreemptRequeue), Grace: pick(h, 0, 30)}
	}},
	{2, func(h history) events.Event { return &events.JobResumed{Job: h.focus.ID} }},
	{8, func(h history) events.Event {
		return &events.JobFinished{Job: h.focus.ID, State: pick(h, api.Completed, api.Failed, api.Cancelled), Reason: pick(h, "", "why"), By: h.actor()}
	}},
	{2, func(h history) events.Event {
		return &events.JobRequeued{Job: h.focus.ID, Outcome: api.Requeued, Delay: pick(h, 0, 30)}
	}},

	{4, func(h history) events.Event { return &events.RunStarted{Run: h.run()} }},
	{4, func(h history) events.Event { return &events.RunEnded{Run: h.run(), End: h.end()} }},
	{8, func(h history) events.Event {
		return &events.StepCreated{Step: h.step(), Spec: api.StepSpec{TimeLimit: pick(h, 0, 1)}, Shares: h.shares()}
	}},
	{4, func(h history) events.Event { return &events.StepStarted{Step: h.step(), Node: h.node()} }},
	{8, func(h history) events.Event { return &events.StepEnded{Step: h.step(), Node: h.node(), End: h.end()} }},
	{5, func(h history) events.Event {
		return &events.StepStopOrdered{Step: h.step(), Cause: nodeapi.StopJobEnded, By: h.actor()}
	}},
	{1, func(h history) events.Event { return &events.ClientLost{Of: pick(h, h.run(), h.step())} }},
	{2, func(h history) events.Event {
		found := []api.FoundGPU{{UUID: "a", Model: "m"}, {UUID: "b", Model: "m"}}[:pick(h, 1, 2, 2)]
		return &events.NodeRegistered{Node: h.node(), Machine: api.Machine{GPUs: found}, Returned: !h.rarely(), Fault: pick(h, "", "", "small")}
	}},
	{1, func(h history) events.Event { return &events.NodeLost{Node: h.node()} }},
	{1, func(h history) events.Event {
		return &events.GPUFailed{Node: h.node(), Device: pick(h, 0, 1), Cause: "XID 79", Drain: h.rarely()}
	}},
	{1, func(h history) events.Event {
		return &events.GPURepartitioned{Node: h.node(), Device: pick(h, 0, 1), Profile: pick(h, "", "1g.5gb")}
	}},
	{1, func(h history) events.Event { return &events.NodeFaulted{Node: h.node(), Cause: "no file"} }},
	{1, func(h history) events.Event { return &events.GPUsIdle{Run: h.run(), Seconds: 60, Final: h.rarely()} }},

	{2, history.accountsChanged},
	{1, func(h history) events.Event {
		return &events.TokensRevoked{Revocation: api.Revocation{User: pick(h, "ann", "bob"), ID: pick(h, "", "a", "b"), Time: pick[int64](h, 1, 1<<40)}}
	}},
	{1, func(h history) events.Event {
		return &events.PresetSaved{Preset: api.Preset{Owner: pick(h, "ann", "bob"), Name: pick(h, "a", "b"), Glidein: &api.Glidein{Max: pick(h, 1, 2)}}}
	}},
	{1, func(h history) events.Event {
		return &events.PresetDeleted{Owner: pick(h, "ann", "bob"), Name: pick(h, "a", "b")}
	}},
	{1, func(h history) events.Event {
		return &events.UsageReset{Associations: []api.AssociationKey{{Account: pick(h, "lab", "root")}}, QOS: []string{pick(h, "high", "low")}}
	}},

	{14, history.scriptEnded},
	{4, func(h history) events.Event { return &events.StagingBegan{Job: h.focus.ID} }},
	{1, func(h history) events.Event { return &events.StagingHurried{Job: h.focus.ID, By: h.actor()} }},
	{3, func(h history) events.Event {
		return &events.NodesPowered{Nodes: []string{h.node()}, Power: pick(h, events.PoweringDown, events.PoweredDown), TimedOut: h.rarely()}
	}},
	{2, func(h history) events.Event {
		return &events.PowerProgramEnded{Nodes: []string{h.node()}, Program: pick(h, events.ResumeProgram, events.SuspendProgram), Failure: h.failure()}
	}},
	{1, func(h history) events.Event {
		return &events.NodesCapped{Nodes: []string{h.node()}, Capped: h.rarely()}
	}},
	{1, func(h history) events.Event {
		return &events.NodesCreated{Nodes: []api.NodeConfig{h.nodeConfig(h.node())}}
	}},
	{1, func(history) events.Event { return &events.NodesDeleted{Nodes: []string{"n3"}} }},

	{2, history.reservationDefined},
	{1, func(h history) events.Event { return &events.ReservationDeleted{Name: pick(h, "day", "night")} }},
	{1, func(h history) events.Event {
		return &events.JobsImported{Records: []api.Record{{Job: api.Job{JobID: pick(h, h.focus.ID, h.state.NextJobID()+1), State: api.Completed}}}}
	}},

	{1, history.configured},
	{1, func(h history) events.Event {
		return &events.PartitionDefined{Partition: h.partition(pick(h, "main", "side"))}
	}},
	{1, func(history) events.Event { return &events.PartitionDeleted{Name: "side"} }},
	{1, func(h history) events.Event {
		return &events.NodesRedefined{Nodes: []api.NodeConfig{h.nodeConfig(h.node())}}
	}},
	{2, func(h history) events.Event {
		order := pick(h, events.Drain, events.Undrain, events.Fail, events.Down, events.Resume, events.Resume, events.Explain, events.PowerUp, events.PowerDownSoon)
		return &events.NodesOrdered{Nodes: []string{h.node()}, Order: order, Reason: "test", By: h.actor()}
	}},

	{2, func(h history) events.Event {
		return &events.RequestAnswered{Request: events.RequestKey{Key: fmt.Sprint(h.random.IntN(5))}, Reply: []byte{1}}
	}},
	{1, func(h history) events.Event { return &events.PayloadsSealed{Below: h.random.Uint64N(9)} }},
	{1, func(h history) events.Event { return &events.Restored{NextJobID: h.state.NextJobID() + 2} }},
	{1, func(history) events.Event { return &events.VersionStarted{Version: events.Version} }},
	{1, filled[events.RequestRefused]},
	{1, filled[events.LoginFailed]},
	{1, filled[events.DenialsOmitted]},
}

// filled serves for an event that names no job and no node.
func filled[T any, P interface {
	*T
	events.Event
}](history) events.Event {
	event := P(new(T))
	golden.Fill(event)
	return event
}

func newHistory(seed uint64, state *State) history {
	return history{random: rand.New(rand.NewPCG(seed, 0)), state: state, focus: &Job{}}
}

// next makes up a frame. All of its facts are decided on the same state, so they cross too.
func (h history) next() events.Stored {
	var frame events.Builder
	if h.state.Seq == 0 {
		frame.Add(h.configured())
	}
	jobs := slices.Collect(h.state.Jobs())
	for range h.random.IntN(6) {
		if h.focus = (&Job{ID: h.random.Uint64N(h.state.NextJobID() + 1)}); len(jobs) > 0 && !h.rarely() {
			h.focus = pick(h, jobs...)
		}
		frame.Add(h.fact())
	}
	header := events.Header{Writer: pick(h, events.Scheduling, events.Node), Term: 1, Instance: "a", Serial: h.state.Seq, Seen: h.state.Seq, SeenHash: h.state.Hash}
	passed := pick(h, 0, 0, -time.Second, time.Second/2, time.Second, 5*time.Second, 40*time.Second)
	return events.Stored{Seq: h.state.Seq + 1, Nanos: max(h.state.Nanos, 1e18) + int64(passed), Data: frame.Encode(header)}
}

func (h history) fact() events.Event {
	for {
		if inventor := pick(h, inventors...); h.random.IntN(14) < inventor.weight {
			return inventor.invent(h)
		}
	}
}

func pick[T any](h history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h history) rarely() bool { return h.random.IntN(6) == 0 }

func (h history) node() string { return pick(h, "n1", "n1", "n2", "n3") }

func (h history) actor() events.Actor {
	return pick(h, events.Actor{}, events.Actor{User: "ann", UID: 1})
}

func (h history) run() nodeapi.RunID {
	return nodeapi.RunID{Job: h.focus.ID, Run: max(0, h.focus.Restarts-pick(h, 0, 0, 0, 1))}
}

func (h history) step() nodeapi.RunID { return h.run().ForStep(pick(h, 0, 0, 1)) }

func (h history) end() nodeapi.RunEnd {
	return nodeapi.RunEnd{
		Time: pick(h, 0, h.state.Now()-20), Exit: api.Exit{Code: pick(h, 0, 1)}, Lost: h.rarely(), Usage: pick(h, nil, &api.Usage{UserMicros: 5}),
	}
}

func (h history) shares() (shares []api.Share) {
	gpu := []api.Grant{{Name: api.GPU, Device: pick(h, 0, 1), Count: 1}}
	for _, node := range pick(h, []string{"n1"}, []string{"n2"}, []string{"n1", "n3"}) {
		shares = append(shares, api.Share{Node: node, CPUs: pick(h, 1, 2), Mem: 10, Tasks: 1, Gres: pick(h, nil, gpu)})
	}
	return shares
}

func (h history) submitted() events.Event {
	e := &events.JobSubmitted{
		Job: h.state.NextJobID(), Owner: api.Owner{User: "ann", UID: pick[uint32](h, 1, 2)}, Spec: h.spec(),
		Script: events.PayloadRef{Batch: 1, Hash: "s"}, Env: pick(h, events.PayloadRef{}, events.PayloadRef{Batch: 2, Hash: "e"}),
	}
	switch h.random.IntN(6) {
	case 0, 1:
		e.Array = &api.ArraySpec{Tasks: pick(h, "1-4", "0-4:2", "2"), Throttle: pick(h, 0, 1)}
	case 2:
		offset := pick(h, 0, 1)
		e.Het = &api.HetPart{JobID: e.Job - uint64(offset), Offset: offset, Size: 2}
	case 3:
		e.Hold = events.HeldByUser
	}
	return e
}

func (h history) spec() api.JobSpec {
	soon := func() int64 { return pick(h, 0, 0, 0, h.state.Now()+100) }
	spec := api.JobSpec{
		Name: pick(h, "a", "b"), Partitions: pick(h, []string{"main"}, []string{"side", "main"}), Resources: api.Resources{MinNodes: 1, Tasks: 1, CPUsPerTask: 1},
		Licenses: pick(h, nil, []api.License{{Name: "cad", Count: 1}}), TimeLimit: pick(h, 1, 5, api.Unlimited), Nice: pick(h, 0, 0, 5),
		Begin: soon(), Deadline: soon(), Warning: pick(h, nil, &api.Warning{Signal: 10, Seconds: 30}), Client: pick(h, "", "", "", "c"),
		Account: pick(h, "lab", "root"), QOS: pick(h, "normal", "high"), AnyDependency: h.rarely(), KillOnInvalidDep: h.rarely(),
		Reservation: pick(h, "", "", "", "day"), Buffer: pick(h, nil, nil, &api.Buffer{}),
		Output: pick(h, "", "out"), Args: pick(h, nil, nil, []string{""}, []string{"x", "y"}),
	}
	for range pick(h, 0, 0, 1, 1, 2) {
		dependency := api.Dependency{
			Kind:  pick(h, api.After, api.AfterAny, api.AfterOK, api.AfterNotOK, api.AfterCorr, api.Singleton),
			JobID: pick(h, h.focus.ID, h.focus.Family()), Task: pick(h, nil, nil, new(uint32(2))), Delay: pick(h, 0, 1),
		}
		if dependency.JobID != 0 && h.state.CanDependOn(dependency) {
			spec.Dependencies = append(spec.Dependencies, dependency)
		}
	}
	return spec
}

func (h history) accountsChanged() events.Event {
	limits := func() []api.Limit {
		return pick(h, nil, []api.Limit{{Name: api.MaxWall, Value: 2}}, []api.Limit{{Name: api.MaxJobs, Value: 1}, {Name: api.GrpTRES, TRES: "cpu", Value: 3}})
	}
	some := func() api.Records {
		return pick(h,
			api.Records{Accounts: []api.Account{{Name: "lab"}}, Users: []api.User{{Name: "ann"}}, Clusters: []string{"far"}},
			api.Records{QOS: []api.QOS{{Name: "high", ID: 2, Priority: 5, Preempt: []string{"normal"}, UsageFactor: pick(h, nil, new(0.5)), Limits: limits()}}},
			api.Records{Associations: []api.Association{
				{Key: api.AssociationKey{Account: "lab"}, ID: 3, Parent: "root", Shares: 1, Limits: limits()},
				{Key: api.AssociationKey{Account: "lab", User: "ann"}, ID: 4, Shares: 1},
				{Key: api.AssociationKey{Account: "root", User: "ann"}, ID: 5, Shares: 2},
			}})
	}
	if h.rarely() {
		return &events.AccountsChanged{Remove: some()}
	}
	return &events.AccountsChanged{Put: some()}
}

func (h history) failure() *nodeapi.ScriptFailure {
	return pick(h, nil, nil, &nodeapi.ScriptFailure{Cause: "exit status 1", Output: "no"})
}

// scriptEnded is about one that is due, if there is any.
func (h history) scriptEnded() events.Event {
	e := &events.ScriptEnded{ID: nodeapi.ScriptID{RunID: h.run(), Script: nodeapi.Prolog}, Node: pick(h, "", h.node()), Failure: h.failure(), Lost: h.rarely(), Env: []string{"A=b"}}
	if id, due := h.focus.StagingDue(); due {
		e.ID, e.Node = id, ""
	}
	for id := range h.focus.ScriptsDue(e.Node) {
		e.ID = id
	}
	return e
}

func (h history) reservationDefined() events.Event {
	start := h.state.Now() + pick[int64](h, 0, 0, 20)
	return &events.ReservationDefined{Reservation: api.Reservation{
		Name: pick(h, "day", "day", "night"), ID: h.state.NextReservationID(), StartTime: start, EndTime: start + pick[int64](h, 60, 300),
		Flags: pick(h, nil, nil, []string{api.Hourly}), Nodes: h.node(), Users: []string{"ann"},
	}}
}

// configured may drop a node that has jobs, or bring one back.
func (h history) configured() events.Event {
	e := logtest.Configured(pick(h, 20, 100))
	e.Config.Licenses, e.Config.Enforce = []api.License{{Name: "cad", Count: 2}}, api.Enforcement{Associations: h.rarely(), Limits: !h.rarely()}
	e.Config.Priority = api.PriorityConfig{
		Multifactor: !h.rarely(), WeightAge: pick[int64](h, 0, 100), WeightFairShare: pick[int64](h, 0, 100, 100), WeightQOS: 10, WeightJobSize: 10,
		MaxAge: 90, HalfLife: pick(h, 0, 600), CalcPeriod: 60,
	}
	e.Config.Preempt = api.PreemptConfig{By: pick(h, "", api.PreemptByPartition, api.PreemptByQOS), Mode: "REQUEUE"}
	if h.random.IntN(2) == 0 {
		program := []string{"/hook"}
		e.Config.Scripts = api.SiteScripts{Prolog: program, Epilog: program, ControllerProlog: pick(h, nil, program), ControllerEpilog: program}
		e.Config.Power = api.PowerConfig{ResumeProgram: "/up", SuspendProgram: "/down"}
	}
	e.Config.Scheduler.BackfillPredict = !h.rarely()
	e.Config.Nodes, e.Config.Partitions = nil, []api.Partition{h.partition("main"), h.partition("side")}
	for _, name := range pick(h, []string{"n1", "n2"}, []string{"n1", "n2", "n3"}) {
		e.Config.Nodes = append(e.Config.Nodes, h.nodeConfig(name))
	}
	return e
}

func (h history) nodeConfig(name string) api.NodeConfig {
	node := logtest.Configured(0).Config.Nodes[0]
	node.Name, node.Weight, node.State = name, pick[int64](h, 1, 2), pick(h, "", "", "DRAIN", "CLOUD")
	node.Price = pick(h, 0, 2.5)
	node.AutoDetect = pick(h, "", api.DetectAll)
	node.Gres = pick(h, nil, []api.Gres{{Name: api.GPU, Count: 2}})
	return node
}

func (h history) partition(name string) api.Partition {
	partition := logtest.Configured(0).Config.Partitions[0]
	partition.Name, partition.Nodes, partition.PriorityTier = name, "n[1-2]", pick(h, 1, 2)
	partition.State = pick(h, api.PartitionUp, api.PartitionUp, api.PartitionDown)
	return partition
}
