// Package node is the service between the log and the agents. It tells each agent which runs its
// node should have, and logs what happened on the machines.
package node

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/latest"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Options is what the service runs on.
type Options struct {
	// Conn is a connection to the account of users and agents.
	Conn     *nats.Conn
	Fold     *live.Fold
	Payloads *payloads.Store
	Board    *latest.Board
	Logger   *slog.Logger
	// LuaCommand is an argv whose further arguments reach sitelua.Main. ScriptEnv is added for all of the site's programs.
	LuaCommand, ScriptEnv []string
	// Ready is called once agents are being heard.
	Ready func()
}

type service struct {
	Options
	writer *writer.Writer
	inbox  *writer.Inbox[*Sync]
	asks   *writer.Inbox[*Ask]
	prober *prober
	core   *Core
	site   *site
	mailer *mailer

	loads      map[string]api.Load
	loadsFresh bool
	// encoded is reused for each push, since Publish copies.
	encoded []byte

	// stale are the nodes whose orders have changed since they were last sent.
	mu    sync.Mutex
	stale map[*cluster.Node]bool
}

// Run serves until ctx ends or another instance takes over.
func Run(ctx context.Context, options Options) error {
	w, err := writer.TakeOverOnceConfigured(ctx, options.Fold, events.Node, options.Logger)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &service{
		site: newSite(options), mailer: startMailer(ctx, options),
		Options: options, writer: w, inbox: writer.NewInbox[*Sync](), asks: writer.NewInbox[*Ask](), core: NewCore(),
		loads: map[string]api.Load{}, stale: map[*cluster.Node]bool{},
	}
	defer s.Fold.Watch(func(state *cluster.State, changes *cluster.Changes) {
		s.markStale(changes.Nodes)
		s.mailer.post(lettersFor(state, changes))
	})()
	s.Fold.Read(func(state *cluster.State, _ time.Time) { s.markStale(state.Nodes) })
	stop, err := rpc.Routes{
		nodeapi.OpSync:    s.receive,
		nodeapi.OpPayload: rpc.Concurrently(ctx, maxPayloadReads, s.readPayload),
	}.Serve(s.Conn, rpc.ServeAgents)
	if err != nil {
		return err
	}
	defer stop()
	stopClients, err := s.serveClients()
	if err != nil {
		return err
	}
	defer stopClients()
	options.Ready()
	return s.loop(ctx)
}

func (s *service) markStale(nodes []*cluster.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, node := range nodes {
		s.stale[node] = true
	}
}

func (s *service) receive(call *rpc.Call) error {
	sync := &Sync{Node: call.Caller, Responder: call}
	if err := call.Decode(&sync.SyncRequest); err != nil {
		return err
	}
	if max(len(sync.Reports), len(sync.Devices), len(sync.Idle), len(sync.Scripts)) > nodeapi.MaxReports {
		return api.Errorf(api.CodeTooLarge, "a request may have at most %d reports", nodeapi.MaxReports)
	}
	return s.inbox.Put(call.Caller, call.Size(), sync)
}

func (s *service) loop(ctx context.Context) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for tick := false; ; {
		changed, err := s.step(ctx, s.inbox.Take(), tick)
		if writer.Fatal(err) {
			return err
		}
		tick = false
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-s.inbox.Ready():
		case <-s.asks.Ready():
		case <-s.site.news:
		case <-ticker.C:
			tick = s.Conn.IsConnected()
			s.postLoads()
		}
	}
}

// step logs one round, and then sends orders to the nodes that asked or whose orders changed.
func (s *service) step(ctx context.Context, syncs []*Sync, tick bool) (changed <-chan struct{}, err error) {
	asks := s.takeAsks(ctx)
	var round *writer.Round
	changed = s.Fold.Read(func(state *cluster.State, now time.Time) {
		round = writer.NewRound(state)
		s.decide(state, round, syncs, tick)
		s.decideForSite(state, now.Unix(), round, tick)
		if s.core.Serve(state, round, asks, tick); tick {
			s.prober.probe(s.core.MissClients(state, round, s.prober.unheard()))
		}
	})
	if err := s.writer.Commit(ctx, round); err != nil {
		for _, sync := range syncs {
			sync.Refuse(writer.Unavailable(err))
		}
		return changed, err
	}
	var sends []func()
	s.Fold.Read(func(state *cluster.State, now time.Time) {
		sends = s.collectOrders(state, syncs)
		if s.site.start(ctx, state); tick {
			s.site.startPower(ctx, state, s.core.powerCalls(state, now.Unix(), s.site.powering))
		}
	})
	for _, send := range sends {
		send()
	}
	return changed, nil
}

func (s *service) decide(state *cluster.State, round *writer.Round, syncs []*Sync, tick bool) {
	for _, sync := range syncs {
		if err := s.core.Hear(state, round, sync); err != nil {
			sync.Refuse(err)
		} else if sync.Load != nil {
			s.loads[sync.Node], s.loadsFresh = *sync.Load, true
		}
	}
	if tick {
		s.core.Tick(state, round)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for node := range s.stale {
		GiveUp(state, node, round)
	}
}

func (s *service) decideForSite(state *cluster.State, now int64, round *writer.Round, tick bool) {
	s.site.report(state, round)
	for range len(s.mailer.failures) {
		round.Add(<-s.mailer.failures)
	}
	if tick {
		DecidePower(state, now, round)
		GiveBuffers(state, round)
	}
}

func (s *service) collectOrders(state *cluster.State, syncs []*Sync) (sends []func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	answered := map[*cluster.Node]bool{}
	for _, sync := range syncs {
		if node := state.Node(sync.Node); node != nil {
			orders := Orders(state, node)
			answered[node], sends = true, append(sends, func() { sync.Reply(orders) })
		}
	}
	for node := range s.stale {
		orders := Orders(state, node)
		if !answered[node] {
			sends = append(sends, func() { s.push(node.Name, orders) })
		}
		// A lost node stays on the list until its runs have been given up.
		if !givenUp(state, node) || len(orders.Runs)+len(orders.Scripts) == 0 {
			delete(s.stale, node)
		}
	}
	return sends
}

// push sends orders unasked. If they are lost, the agent's next heartbeat fetches them.
func (s *service) push(node string, orders *nodeapi.Orders) {
	var err error
	if s.encoded, err = orders.MarshalMsg(s.encoded[:0]); err == nil {
		err = s.Conn.Publish(nodeapi.OrdersSubject(node), s.encoded)
	}
	if err != nil {
		s.Logger.Warn("cannot send orders", "node", node, "error", err)
	}
}

func (s *service) postLoads() {
	if s.loadsFresh {
		s.loadsFresh = s.Board.Loads.Post(&latest.Loads{Nodes: s.loads}) != nil
	}
}
