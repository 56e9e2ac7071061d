package keeper

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/agent/proctree"
)

const (
	// tickInterval is the precision of the keeper's timers. It does not tick while it is idle.
	tickInterval = 100 * time.Millisecond
	// syncInterval bounds how long an outcome is safe from a crash but not from a power cut.
	syncInterval = time.Second
	// firstAgentWait is how long a new keeper waits for the agent that started it.
	firstAgentWait = 10 * time.Second
)

// keeper's fields are guarded by its mutex, whose holder waits for nothing that a user controls.
type keeper struct {
	mutex   sync.Mutex
	dir     string
	log     *slog.Logger
	ledger  *ledger
	tracker *proctree.Tracker
	spool   *spool
	warden  *confine.Warden
	meter   meter

	tasks  map[ID]*task
	byTree map[proctree.Tree]*task
	// byPID has the processes that run, and launching those before that.
	byPID     map[int]*process
	launching map[*process]bool
	// draining has the tasks that are over, until their trees are empty.
	draining map[*task]bool
	// steps outlast their tasks, until their clients have the last record. stepAdded is closed and
	// replaced for each new one.
	steps     map[ID]*step
	stepAdded chan struct{}
	drops     drops
	// members is this round's scan of the processes, if anything needed one.
	members map[proctree.Tree][]proctree.Process

	agent *session
	// stayUntil keeps a keeper with no agent and no task from exiting.
	stayUntil time.Time
	nextSync  time.Time

	messages chan message
	// unsettled calls the main loop, whose thread alone can see the orphans of a draining task.
	unsettled chan struct{}
}

func newKeeper(dir string, ledger *ledger, tracker *proctree.Tracker, spool *spool, warden *confine.Warden, log *slog.Logger) *keeper {
	return &keeper{
		dir: dir, log: log, ledger: ledger, tracker: tracker, spool: spool, warden: warden,
		tasks: map[ID]*task{}, byTree: map[proctree.Tree]*task{}, byPID: map[int]*process{},
		launching: map[*process]bool{}, draining: map[*task]bool{},
		steps: map[ID]*step{}, stepAdded: make(chan struct{}), drops: drops{latest: map[dropKey]*drop{}},
		stayUntil: time.Now().Add(firstAgentWait),
		messages:  make(chan message, 64), unsettled: make(chan struct{}, 1),
	}
}

// run is the main loop. It returns nil once there is nothing to keep. After an error, tasks may still
// be running. Either way it keeps the mutex, so that nothing changes any more.
func (k *keeper) run() (err error) {
	childEnded, terminated := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(childEnded, unix.SIGCHLD)
	signal.Notify(terminated, unix.SIGTERM, unix.SIGINT)
	signal.Ignore(unix.SIGHUP)
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	k.mutex.Lock()
	for busy := true; busy || k.agent != nil; {
		var tick <-chan time.Time
		if busy || k.ledger.unsynced {
			tick = ticker.C
		}
		k.mutex.Unlock()
		work := func() {}
		select {
		case m := <-k.messages:
			work = func() { k.receive(m) }
		case <-k.unsettled:
		case <-childEnded:
			work = k.reap
		case now := <-tick:
			work = func() { err = k.tick(now) }
		case s := <-terminated:
			err = fmt.Errorf("got signal %q", s)
		}
		k.mutex.Lock()
		if work(); err != nil {
			return err
		}
		for range len(k.messages) {
			k.receive(<-k.messages)
		}
		strays := k.settle()
		k.endRound()
		busy = len(k.tasks)+len(k.steps) > 0 || strays || time.Now().Before(k.stayUntil)
	}
	return nil
}

// do makes a round of some work beside the main loop. That loop has a thread to itself, and handing
// it each small piece would cost a short step more than the work does.
func (k *keeper) do(work func()) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	work()
	k.endRound()
	if len(k.draining) > 0 {
		select {
		case k.unsettled <- struct{}{}:
		default:
		}
	}
}

func (k *keeper) receive(m message) {
	switch {
	case m.command != nil:
		k.obey(m.command)
	case m.joined != nil:
		status := Status{Epoch: k.ledger.epoch, Ended: k.ledger.outcomes()}
		for id := range k.tasks {
			status.Running = append(status.Running, id)
		}
		k.agent, k.stayUntil = m.joined, time.Time{}
		k.agent.send(status)
	default:
		k.agent.close()
		k.agent = nil
	}
}

func (k *keeper) obey(c *Command) {
	t := k.tasks[c.ID]
	_, ended := k.ledger.ended[c.ID]
	switch {
	case c.Confine != nil:
		k.confine(c.Confine)
	case ended && c.Forget:
		k.ledger.forget(c.ID)
	case !ended && t == nil && c.Start != nil:
		k.start(c.ID, c.Start)
	case t != nil && c.Signal != nil:
		k.signal(t, *c.Signal)
	case t != nil && c.Stop != nil:
		k.stop(t, *c.Stop)
	}
}

// endRound records the new outcomes and then tells the agent. A full disk is no reason to end jobs.
func (k *keeper) endRound() {
	k.members = nil
	outcomes, err := k.ledger.write()
	if err != nil {
		k.log.Error("outcomes are held in memory only", "error", err)
	}
	if len(outcomes) > 0 && k.agent != nil {
		k.agent.send(Status{Ended: outcomes})
	}
}

func (k *keeper) tick(now time.Time) error {
	for _, t := range k.tasks {
		k.enforceStop(t, now)
	}
	k.sample(now)
	if now.Before(k.nextSync) {
		return nil
	}
	k.nextSync = now.Add(syncInterval)
	if err := k.ledger.sync(); err != nil {
		k.log.Error("outcomes may not survive a power cut", "error", err)
	}
	if _, err := os.Stat(k.dir); k.agent == nil && errors.Is(err, os.ErrNotExist) {
		return errors.New("the state folder was removed, so no agent can return")
	}
	return nil
}

// processes lists a tree's processes, with at most one scan for each round.
func (k *keeper) processes(tree proctree.Tree) []proctree.Process {
	if k.members == nil {
		k.members = k.tracker.Members()
	}
	return k.members[tree]
}
