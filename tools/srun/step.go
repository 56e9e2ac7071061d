package srun

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/linelabel"
	"github.com/sluice-hpc/sluice/internal/rlimits"
	"github.com/sluice-hpc/sluice/internal/settings"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// step is all that is known about a step. Its methods do no I/O.
type step struct {
	parts []*part
	site  *api.Config
	// jobs are all of the job's components, whether the step uses them or not.
	jobs    []api.Job
	ownsJob bool
	// address is this machine's, as the bus sees it.
	address string
	// noInput says that srun's own input is /dev/null, which a task can open for itself.
	noInput bool

	// The rest is set once the step has been created. shares are those of all parts.
	number int
	tasks  int
	shares []api.Share
}

// part is what a step does in one component of its job.
type part struct {
	*options
	group int
	// environ is srun's own, and limits holds its resource limits as variables.
	environ, limits jobenv.Set
	job             *api.Job

	api.CreatedPart
	// firstRank and firstNode are the part's place in the whole step.
	firstRank, firstNode int
	tasks                int
}

func (s *step) chooseJobs() error {
	if len(s.jobs) == 1 && len(s.parts) > 1 && !s.parts[1].typed[optionHetGroup] {
		return errors.New("a step with ':' needs a heterogeneous job; in this one, use --multi-prog or several steps")
	}
	for _, p := range s.parts {
		if p.group >= len(s.jobs) {
			return fmt.Errorf("Requested het-group offset exceeds highest hetjob index (%d > %d)", p.group, len(s.jobs)-1)
		}
		p.job = &s.jobs[p.group]
	}
	return nil
}

// created records where the cluster put the step.
func (s *step) created(reply *api.CreateStepReply) {
	s.number = reply.Step
	for i, p := range s.parts {
		p.CreatedPart, p.firstRank, p.firstNode = reply.Parts[i], s.tasks, len(s.shares)
		for _, share := range p.Shares {
			p.tasks += share.Tasks
		}
		s.tasks, s.shares = s.tasks+p.tasks, append(s.shares, p.Shares...)
	}
}

// id is the step's name in messages, and idIn its name within one component.
func (s *step) id() string { return s.idIn(s.jobs[0].JobID) }

func (s *step) idIn(job uint64) string { return fmt.Sprintf("%d.%d", job, s.number) }

// nodes says what each node is to launch, in the order of shares.
func (s *step) nodes() ([]stepclient.Node, error) {
	var nodes []stepclient.Node
	for _, p := range s.parts {
		command, err := p.commands()
		if err != nil {
			return nil, err
		}
		common := s.launch(p)
		if refusal := jobspec.CheckEnv(common.Env); refusal != nil {
			return nil, refusal
		}
		id := nodeapi.RunID{Job: p.job.JobID, Run: p.Run}.ForStep(s.number)
		for i, ranks := range p.method().Ranks(p.Shares, p.hostOfEachRank()) {
			launch, node := common, p.firstNode+i
			for local, rank := range ranks {
				task := stepio.Task{Rank: p.firstRank + rank, Argv: command(rank)}
				task.Env = taskVariables(task.Rank, local)
				s.redirect(p, node, &task)
				launch.Tasks = append(launch.Tasks, task)
			}
			launch.Env = slices.Concat(common.Env, s.nodeVariables(node, launch.Tasks))
			if launch.Tasks[0].Rank == 0 {
				launch.Terminal = p.terminal
			}
			nodes = append(nodes, stepclient.Node{Name: p.Shares[i].Node, RunID: id, Launch: &launch})
		}
	}
	s.offerPMI(nodes)
	return nodes, nil
}

// launch is what all of a part's nodes have in common.
func (s *step) launch(p *part) stepio.Launch {
	umask, _ := jobspec.ParseUmask(string(p.Request.Umask))
	return stepio.Launch{
		Env: rlimits.Allowed(s.environment(p).Entries(), s.site), Dir: p.Request.Chdir, Umask: umask,
		Append: s.appends(p), LabelWidth: s.labelWidth(p), Unbuffered: p.unbuffered || p.terminal != nil,
		Prologs: p.hooks(settings.Value(s.site, settings.TaskProlog), p.taskProlog), Epilogs: p.hooks(p.taskEpilog, settings.Value(s.site, settings.TaskEpilog)),
		CPUBind: p.binding(), GPUBind: p.gpuBinding(), Container: p.Request.Container,
	}
}

func (p *part) hooks(programs ...string) (paths []string) {
	for _, program := range programs {
		if program != "" {
			paths = append(paths, jobopts.Absolute(p.SubmitDir, program))
		}
	}
	return paths
}

func (s *step) labelWidth(p *part) int {
	if !p.label || s.parts[0].terminal != nil {
		return 0
	}
	return linelabel.Width(s.tasks)
}

// commands returns what gives the command of each of the part's ranks.
func (p *part) commands() (func(rank int) []string, error) {
	if p.programs == nil {
		return func(int) []string { return p.command }, nil
	}
	commands, err := p.programs.Commands(p.tasks)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.command[0], err)
	}
	return func(rank int) []string { return slices.Concat(commands[rank], p.command[1:]) }, nil
}
