// Package agent runs a node's share of jobs.
//
// It is a thin shell round package reconcile, which decides what to do about the node's orders. The
// jobs themselves are children of a keeper process, so they outlive the agent.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/agent/batch"
	"github.com/sluice-hpc/sluice/agent/gpu"
	"github.com/sluice-hpc/sluice/agent/journal"
	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/agent/meter"
	"github.com/sluice-hpc/sluice/agent/mps"
	"github.com/sluice-hpc/sluice/agent/reconcile"
	"github.com/sluice-hpc/sluice/agent/uplink"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/sitescript"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Options say which node an agent serves and how.
type Options struct {
	Node string
	// StateDir is this node's alone, and must outlast the agent.
	StateDir string
	// Conn has the node's own credentials. The agent does not close it.
	Conn *nats.Conn
	// KeeperCommand is an argv whose further arguments reach keeper.Main.
	KeeperCommand []string
	// JobEnv is added to every job's environment.
	JobEnv []string
	// BinDir goes first on the PATH of a job that brings none.
	BinDir string
	// Join, if set, has the node made if the cluster lacks it, with these keys of a NodeName line.
	Join *string
	// Synced, if set, is told how each exchange with the node service went.
	Synced func(error)
	Logger *slog.Logger
}

// The files in StateDir.
const (
	journalName   = "journal"
	lockName      = "pid"
	keeperDirName = "keeper"
	mpsDirName    = "mps"
)

// tidyInterval is the longest that a run is remembered after the cluster has finished with it.
const tidyInterval = time.Second

// agent's fields belong to its main loop.
type agent struct {
	Options
	state    *reconcile.State
	journal  *journal.Journal
	keeper   *keeper.Client
	link     *uplink.Link
	preparer *preparer
	monitor  *monitor
	scripts  *scriptPool
	// confinement belongs to the keeper that is attached.
	confinement *confinement
}

// Run serves the node until ctx ends, and then returns nil and leaves its jobs running.
func Run(ctx context.Context, o Options) error {
	if err := run(ctx, o); err != nil && ctx.Err() == nil {
		return fmt.Errorf("agent of %s: %w", o.Node, err)
	}
	return nil
}

func run(ctx context.Context, o Options) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a, err := newAgent(o)
	if err != nil {
		return err
	}
	defer a.monitor.gpus.Close()
	defer a.monitor.keeper.Close()
	// Users pass through StateDir to reach their scripts.
	if err := os.MkdirAll(a.StateDir, 0o711); err != nil {
		return err
	}
	lock, err := keeper.LockFile(filepath.Join(a.StateDir, lockName))
	if err != nil {
		return fmt.Errorf("is another agent running? %w", err)
	}
	defer func() { _ = lock.Close() }()

	journalPath := filepath.Join(a.StateDir, journalName)
	records, err := journal.Read[reconcile.Record](journalPath)
	if errors.Is(err, journal.ErrDamaged) {
		return fmt.Errorf("%w; remove it to carry on, at the risk of repeating a run whose start was never logged", err)
	} else if err != nil {
		return err
	}
	a.state = reconcile.Restore(a.Node, records)
	if a.journal, err = journal.Create(journalPath, func() msgp.Marshaler { return a.state.Snapshot() }); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.journal.Close()) }()

	if err := a.attach(ctx); err != nil {
		return err
	}
	defer func() { a.keeper.Close() }()
	return a.serve(ctx)
}

func newAgent(o Options) (*agent, error) {
	if o.Node == "" || o.StateDir == "" || o.Conn == nil || len(o.KeeperCommand) == 0 {
		return nil, errors.New("a node name, a state folder, a connection and a keeper command are all needed")
	}
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	o.Logger = o.Logger.With("node", o.Node)
	machine, err := DetectMachine()
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	host, _, _ = strings.Cut(host, ".")
	if o.StateDir, err = filepath.Abs(o.StateDir); err != nil {
		return nil, err
	}
	devices := &hardware{gpus: gpu.Open(o.Logger), mps: mps.Daemons{Dir: filepath.Join(o.StateDir, mpsDirName)}, log: o.Logger, news: make(chan struct{}, 1)}
	machine.GPUs = devices.gpus.Found
	node := batch.Node{Name: o.Node, Host: host, Env: o.JobEnv, BinDir: o.BinDir}
	for _, found := range machine.GPUs {
		node.GPUFiles = append(node.GPUFiles, found.File)
	}
	return &agent{
		Options:  o,
		scripts:  sitescript.NewPool[nodeapi.ScriptID, nodeapi.ScriptReport](maxScripts, devices.news),
		preparer: newPreparer(node, devices, o.Conn, o.Logger),
		monitor: &monitor{
			hardware: devices, node: o.Node, keeper: keeper.NewCaller(filepath.Join(o.StateDir, keeperDirName)), conn: o.Conn,
			paced: make(chan struct{}, 1), meter: meter.New(machine.GPUs),
		},
		link: uplink.New(uplink.Options{Conn: o.Conn, Node: o.Node, Logger: o.Logger, Machine: machine, Join: o.Join, Load: readLoad}),
	}, nil
}

func (a *agent) attach(ctx context.Context) error {
	client, err := keeper.Attach(ctx, filepath.Join(a.StateDir, keeperDirName), a.KeeperCommand, a.Logger)
	if err != nil {
		return err
	}
	a.keeper, a.confinement = client, newConfinement(&a.preparer.node, a.monitor.mps.Dir)
	a.state.Attached(client.Initial, time.Now().Unix())
	return nil
}

// serve is the main loop. All that has happened since its last round is handled in the next.
func (a *agent) serve(ctx context.Context) error {
	connected := a.Conn.StatusChanged(nats.CONNECTED)
	defer a.Conn.RemoveStatusListener(connected)
	orders := make(chan *nodeapi.Orders, 16)
	subscription, err := a.Conn.Subscribe(nodeapi.OrdersSubject(a.Node), func(msg *nats.Msg) { a.relay(ctx, msg, orders) })
	if err != nil {
		return err
	}
	defer func() { _ = subscription.Unsubscribe() }()
	desk := &desk{preparer: a.preparer, monitor: a.monitor}
	closeDesk, err := desk.serve(ctx, a.Conn)
	if err != nil {
		return err
	}
	defer closeDesk()
	go a.monitor.run(ctx)
	go a.checkHealth(ctx)
	tidyTicker := time.NewTicker(tidyInterval)
	defer tidyTicker.Stop()

	for {
		tidy := false
		select {
		case <-ctx.Done():
			return nil
		case o := <-orders:
			a.link.Heed(o)
			a.state.Ordered(o)
		case r := <-a.link.Replies():
			a.link.Answered(&r)
			if a.Synced != nil {
				a.Synced(r.Err)
			}
			if r.Err == nil {
				a.state.Logged(r.Request.Reports, &r.Orders)
				a.monitor.logged(len(r.Request.Devices))
			}
		case prepared := <-a.preparer.done:
			a.state.Prepared(prepared)
		case outcomes, alive := <-a.keeper.Ended:
			if err := a.hearKeeper(ctx, outcomes, alive); err != nil {
				return err
			}
		case <-connected:
			a.link.Reconnected()
		case <-a.link.Due():
		case <-a.monitor.news:
		case <-tidyTicker.C:
			tidy = true
		}
		for range len(a.preparer.done) {
			a.state.Prepared(<-a.preparer.done)
		}
		for range len(a.keeper.Ended) {
			if err := a.hearOutcomes(<-a.keeper.Ended); err != nil {
				return err
			}
		}
		a.monitor.follow(a.state.Orders())
		if err := a.act(ctx, a.state.Decide(time.Now(), tidy)); err != nil {
			return err
		}
		a.link.Consider(ctx, a.state.Reports, a.runScripts(ctx), a.monitor.complete)
	}
}

func (a *agent) relay(ctx context.Context, msg *nats.Msg, to chan<- *nodeapi.Orders) {
	orders := new(nodeapi.Orders)
	if err := rpc.DecodeReply(msg.Data, orders); err != nil {
		a.Logger.Error("cannot read orders", "error", err)
		return
	}
	select {
	case to <- orders:
	case <-ctx.Done():
	}
}

func (a *agent) hearKeeper(ctx context.Context, outcomes []keeper.Outcome, alive bool) error {
	if alive {
		return a.hearOutcomes(outcomes)
	}
	a.Logger.Error("the keeper died, so its running jobs are lost; starting another")
	a.keeper.Close()
	return a.attach(ctx)
}

// hearOutcomes ends the agent if the node cannot store scripts, or it would fail every job in the
// queue. No agent starts on a full disk, so the node stays silent until there is space again.
func (a *agent) hearOutcomes(outcomes []keeper.Outcome) error {
	for _, outcome := range outcomes {
		if outcome.End.Lost && outcome.End.Failure != "" {
			return errors.New(outcome.End.Failure)
		}
	}
	a.monitor.finish(outcomes)
	a.state.Ended(outcomes)
	return nil
}

func (a *agent) act(ctx context.Context, actions reconcile.Actions) error {
	a.preparer.start(ctx, actions.Prepare)
	if actions.Record != nil {
		if err := a.journal.Append(actions.Record); err != nil {
			return err
		}
		if err := a.journal.Sync(); err != nil {
			return err
		}
	}
	a.keeper.Send(append(a.confinement.update(a.state.Orders()), actions.Commands...))
	return nil
}
