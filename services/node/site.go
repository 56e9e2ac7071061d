package node

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/sitelua"
	"github.com/sluice-hpc/sluice/internal/sitescript"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// How many of each kind of program may run at once. The pools are apart, so that one kind which hangs holds up no other.
const (
	maxControllerScripts = 256
	maxStagingScripts    = 2 * maxStagingIn
	maxPowerPrograms     = 256
	// leastPowerPatience is in seconds. A provider's tool may take longer than a short timeout, and must not be cut off.
	leastPowerPatience = 300
)

type jobPool = sitescript.Pool[nodeapi.ScriptID, *events.ScriptEnded]

// site runs the programs that the state is owed, outside the service's loop, and brings back their outcomes.
type site struct {
	Options
	news             chan struct{}
	scripts, staging *jobPool
	power            *sitescript.Pool[*powerCall, powerOutcome]
	// powering are the nodes with a call whose outcome is not in the log. reported are those in the current round.
	powering map[string]bool
	reported []*powerCall
}

type powerOutcome struct {
	*powerCall
	failure *nodeapi.ScriptFailure
}

func newSite(options Options) *site {
	news := make(chan struct{}, 1)
	return &site{
		Options: options, news: news, powering: map[string]bool{},
		scripts: sitescript.NewPool[nodeapi.ScriptID, *events.ScriptEnded](maxControllerScripts, news),
		staging: sitescript.NewPool[nodeapi.ScriptID, *events.ScriptEnded](maxStagingScripts, news),
		power:   sitescript.NewPool[*powerCall, powerOutcome](maxPowerPrograms, news),
	}
}

// environment has the service's own variables too, since a provider's tool needs its credentials.
func (o *Options) environment(more ...string) []string {
	return slices.Concat(os.Environ(), o.ScriptEnv, more)
}

// report adds the outcomes so far to a round.
func (s *site) report(state *cluster.State, round *writer.Round) {
	owed := func(id nodeapi.ScriptID) bool { return state.Owes(id, "") }
	for _, ended := range slices.Concat(s.scripts.Sweep(owed), s.staging.Sweep(owed)) {
		if !round.Full() {
			round.Add(ended)
		}
	}
	s.reported = nil
	for _, outcome := range s.power.Sweep(func(*powerCall) bool { return true }) {
		round.Add(&events.PowerProgramEnded{Nodes: outcome.nodes, Program: outcome.program, Failure: outcome.failure})
		s.reported = append(s.reported, outcome.powerCall)
	}
}

// start follows a round that is in the log.
func (s *site) start(ctx context.Context, state *cluster.State) {
	s.power.Sweep(func(call *powerCall) bool { return !slices.Contains(s.reported, call) })
	for _, call := range s.reported {
		for _, name := range call.nodes {
			delete(s.powering, name)
		}
	}
	for job, id := range state.ControllerScripts() {
		if id.Script == nodeapi.BufferPreRun || id.Script == nodeapi.BufferPostRun {
			s.stage(ctx, state, job, id)
			continue
		}
		s.scripts.Start(ctx, id, func() func(context.Context) *events.ScriptEnded {
			order := scriptOrder(state, job, id, "")
			return func(ctx context.Context) *events.ScriptEnded {
				program := sitescript.Program{Env: s.environment(order.Env...), Timeout: order.Timeout}
				return &events.ScriptEnded{ID: id, Failure: sitescript.RunAll(ctx, order.Programs, program)}
			}
		})
	}
	for job := range state.Staged() {
		// A teardown waits until the stage that it cuts short has been killed.
		if id, due := job.StagingDue(); due && (id.Script != nodeapi.BufferTeardown || !s.staging.Has(func(other nodeapi.ScriptID) bool { return other.RunID.Job == job.ID })) {
			s.stage(ctx, state, job, id)
		}
	}
}

func (s *site) stage(ctx context.Context, state *cluster.State, job *cluster.Job, id nodeapi.ScriptID) {
	s.staging.Start(ctx, id, func() func(context.Context) *events.ScriptEnded {
		stager := sitelua.Stager{Command: s.LuaCommand, Config: state.Config().Scripts.Staging}
		view, script, hurry := state.View(job), job.Script, job.Staging != nil && job.Staging.Hurry
		return func(ctx context.Context) *events.ScriptEnded {
			text, err := s.Payloads.Script(ctx, script)
			if err != nil && id.Script != nodeapi.BufferTeardown {
				return &events.ScriptEnded{ID: id, Failure: &nodeapi.ScriptFailure{Cause: "cannot read the job's script: " + err.Error()}}
			}
			stager.Env = s.environment()
			env, failure := stager.Stage(ctx, id.Script, &view, text, hurry)
			return &events.ScriptEnded{ID: id, Failure: failure, Env: env}
		}
	})
}

func (s *site) startPower(ctx context.Context, state *cluster.State, calls []powerCall) {
	config := &state.Config().Power
	for _, call := range calls {
		s.power.Start(ctx, &call, func() func(context.Context) powerOutcome {
			for _, name := range call.nodes {
				s.powering[name] = true
			}
			program := sitescript.Program{
				Args: []string{hostlist.Fold(call.nodes)}, Timeout: max(call.timeout, leastPowerPatience),
				Env: s.environment("SLURM_CLUSTER_NAME=" + state.Config().ClusterName),
				Path: map[events.PowerProgram]string{
					events.ResumeProgram: config.ResumeProgram, events.SuspendProgram: config.SuspendProgram,
					events.ResumeFailProgram: cmp.Or(config.ResumeFailProgram, config.SuspendProgram),
				}[call.program],
			}
			return func(ctx context.Context) powerOutcome { return powerOutcome{&call, sitescript.Run(ctx, program)} }
		})
	}
}
