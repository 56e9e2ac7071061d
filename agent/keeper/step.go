package keeper

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/agent/pmi"
	"github.com/sluice-hpc/sluice/agent/relay"
	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

const (
	// lingerLimit is how long the records of a step that is over wait for a client that may have gone.
	lingerLimit = 5 * time.Minute
	// followerGrace lets followers catch up after the client has had the last record.
	followerGrace = 2 * time.Second
)

// step is the part of a task that deals with a step's client. It works in goroutines of its own, and
// takes the keeper's mutex for whatever concerns processes.
type step struct {
	keeper *keeper
	// task is guarded by the keeper's mutex.
	task *task
	// spec.Env is what the node adds to the step's environment.
	spec   *Spec
	outbox relay.Outbox
	inbox  *relay.Inbox
	// waiting ends with a stop. After that the step's end waits for neither commands nor a reader.
	waiting     context.Context
	stopWaiting context.CancelFunc
	followed    atomic.Bool

	// decided settles, once, whether the step is launched. The three fields below it never change after.
	decided sync.Once
	launch  *stepio.Launch
	ranks   []*rank
	pmi     *pmi.Server
	// launched is closed once they are set.
	launched chan struct{}

	// cell is set before any rank runs.
	cell     *confine.Cell
	labelled labelledFiles

	controlMutex sync.Mutex
	controls     relay.Serials
}

func (k *keeper) startStep(t *task, spec *Spec) *step {
	s := &step{keeper: k, task: t, spec: spec, inbox: relay.NewInbox(), launched: make(chan struct{}), controls: relay.Serials{}}
	s.waiting, s.stopWaiting = context.WithCancel(context.Background())
	k.steps[t.id] = s
	close(k.stepAdded)
	k.stepAdded = make(chan struct{})
	go func() {
		select {
		case <-s.launched:
		case <-s.waiting.Done():
			s.decided.Do(func() { close(s.launched) })
		}
		exit := s.runRanks()
		k.do(func() { k.drain(t, exit) })
	}()
	return s
}

// accept takes the step's commands, unless it has had some or has been stopped.
func (s *step) accept(l *stepio.Launch) error {
	if err := checkLaunch(l, s.spec.Step.Tasks); err != nil {
		return err
	}
	s.decided.Do(func() {
		s.launch = l
		for i := range l.Tasks {
			s.ranks = append(s.ranks, s.newRank(i))
		}
		if l.PMI != nil {
			s.pmi = newPMIServer(s)
		}
		close(s.launched)
	})
	return nil
}

// maxLabelWidth is the digits of any rank.
const maxLabelWidth = 10

func checkLaunch(l *stepio.Launch, allowed int) error {
	switch {
	case len(l.Tasks) == 0 || len(l.Tasks) > allowed:
		return api.Errorf(api.CodeBadRequest, "the step has %d tasks on this node, not %d", allowed, len(l.Tasks))
	case slices.ContainsFunc(l.Tasks, func(t stepio.Task) bool { return len(t.Argv) == 0 || t.Argv[0] == "" }):
		return api.Errorf(api.CodeBadRequest, "a task has no command")
	case l.Dir == "" || l.Dir[0] != '/':
		return api.Errorf(api.CodeBadRequest, "the working folder %q is not an absolute path", l.Dir)
	case l.LabelWidth < 0 || l.LabelWidth > maxLabelWidth:
		return api.Errorf(api.CodeBadRequest, "a label has at most %d digits", maxLabelWidth)
	}
	return nil
}

// runRanks returns the worst exit, once every rank's epilog has ended.
func (s *step) runRanks() (worst api.Exit) {
	if s.launch == nil {
		return worst
	}
	if err := s.admit(); err != nil {
		return s.refuse(err)
	}
	s.truncateFiles()
	var started, ended sync.WaitGroup
	exits := make([]api.Exit, len(s.ranks))
	for i, r := range s.ranks {
		started.Add(1)
		r.started = sync.OnceFunc(started.Done)
		ended.Go(func() { exits[i] = r.run() })
	}
	started.Wait()
	s.keeper.do(func() { s.keeper.running(s.task) })
	s.outbox.Add(stepio.Record{Kind: stepio.KindStarted})
	ended.Wait()
	s.keeper.do(func() { s.task.usage.Tasks = s.rankUsage() })
	for _, exit := range exits {
		worst = worst.Worse(exit)
	}
	return worst
}

// refuse fails every rank of a step that cannot start.
func (s *step) refuse(cause error) api.Exit {
	exit := api.Exit{Code: 1}
	s.outbox.Add(stepio.Record{Kind: stepio.KindStderr, Rank: s.ranks[0].Rank, Data: []byte(errorLine(cause.Error()))})
	s.outbox.Add(stepio.Record{Kind: stepio.KindStarted})
	for _, r := range s.ranks {
		r.closeInput()
		s.outbox.Add(stepio.Record{Kind: stepio.KindExit, Rank: r.Rank, Exit: exit})
	}
	return exit
}

// truncateFiles empties the output files before any task starts, since tasks may share them.
func (s *step) truncateFiles() {
	files := map[string]bool{}
	for _, r := range s.ranks {
		files[r.spec.Stdout], files[r.spec.Stderr] = true, true
	}
	delete(files, "")
	delete(files, os.DevNull)
	if s.launch.Append || len(files) == 0 {
		return
	}
	p := spawn.New()
	s.task.enrol(p)
	s.cell.Visit(p)
	p.Become(s.spec.UID, s.spec.GID, s.spec.Groups)
	for file := range files {
		p.TryTruncate(file)
	}
	_ = p.Run(new(atomic.Int32)) // Whatever stops this stops the tasks too, and they say why.
}

// announce prints a stop's notice, on one node for the whole step.
func (s *step) announce(notice string) {
	if s.spec.Step.Leads {
		s.ranks[0].complain(notice)
	}
}

// deliver ends a step that has no process left. Its end is reported once the client has its output.
func (s *step) deliver(end nodeapi.RunEnd, notice string) {
	for _, r := range s.ranks {
		r.close()
	}
	if complaints := s.labelled.close(); len(complaints) > 0 {
		s.outbox.Add(stepio.Record{Kind: stepio.KindStderr, Rank: s.ranks[0].Rank, Data: complaints})
	}
	if notice != "" {
		s.ranks[0].complain(notice)
	}
	if s.pmi != nil {
		s.pmi.Close()
	}
	s.outbox.Add(stepio.Record{Kind: stepio.KindEnd, Stopped: end.Stopped, OutOfMemory: end.OutOfMemory})
	s.outbox.AwaitText(s.waiting)
	k := s.keeper
	k.do(func() { k.finish(s.task) })

	ctx, cancel := context.WithTimeout(context.Background(), lingerLimit)
	defer cancel()
	s.outbox.AwaitAll(ctx)
	if s.followed.Load() {
		time.Sleep(followerGrace)
	}
	s.stopWaiting()
	k.do(func() { delete(k.steps, s.task.id) })
}

// control carries out a client's records, once.
func (s *step) control(request *stepio.ControlRequest) error {
	s.controlMutex.Lock()
	defer s.controlMutex.Unlock()
	if s.controls.Seen(request.Batch) {
		return nil
	}
	if err := s.controls.Note(request.Batch); err != nil {
		return err
	}
	k, t := s.keeper, s.task
	for _, record := range request.Records {
		switch {
		case record.Kind == stepio.KindSignal && record.Signal > 0 && record.Signal <= spawn.LastSignal:
			k.do(func() { k.deliver(t, nodeapi.Signal{Number: record.Signal}) })
		case record.Kind == stepio.KindCancel:
			stop := Stop{Notice: CancelNotice(t.id, s.spec.Step.Node, time.Now(), ""), KillWait: s.spec.Step.KillWait}
			k.do(func() { k.stop(t, stop) })
		case record.Kind == stepio.KindResize && record.Window != nil && len(s.ranks) > 0:
			s.ranks[0].resize(*record.Window)
		case record.Kind == stepio.KindPMI && s.pmi != nil:
			s.receivePMI(record.Data)
		}
	}
	return nil
}
