package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/latest"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
)

const (
	// strandedAfter is longer than an election. A bus server that has found no leader for so long is
	// probably cut off from the others.
	strandedAfter = 10 * time.Second
	// leaderTimeout bounds the question of who leads the log.
	leaderTimeout = 2 * time.Second
)

type connector func(ctx context.Context, name string) (*nats.Conn, error)

// link is what the services in one process share: their way to the log, and its fold.
type link struct {
	// anchor is the log's connection, which nothing else may delay. All others use the same server,
	// so that an instance whose heartbeats are heard also gets its requests.
	anchor *nats.Conn
	others []*nats.Conn

	fold     *live.Fold
	payloads *payloads.Store
	board    *latest.Board
	// head is the log's last sequence, when last seen.
	head atomic.Uint64
}

func (p *Process) openLink() (_ *link, err error) {
	l := &link{}
	if l.anchor, err = p.dial(p.access.ConnectLog, "log"); err != nil {
		return nil, err
	}
	log, err := openOn(p, l.anchor, eventlog.Open)
	if err != nil {
		return nil, err
	}
	l.fold = live.New(log)
	p.measureLog(l)
	p.run("log", l.fold.Run)
	stores, err := l.connect(p, p.access.ConnectLog, "stores")
	if err != nil {
		return nil, err
	}
	if l.payloads, err = openOn(p, stores, payloads.Open); err != nil {
		return nil, err
	}
	l.board, err = openOn(p, stores, latest.Open)
	return l, err
}

func (p *Process) dial(connect connector, name string) (*nats.Conn, error) {
	p.report("the bus", errors.New("not reached yet"))
	defer p.report("the bus", nil)
	conn, err := connect(p.ctx, name)
	if err == nil {
		p.onStop(conn.Close)
	}
	return conn, err
}

// connect makes a further connection. Call it before the link is watched.
func (l *link) connect(p *Process, connect connector, name string) (*nats.Conn, error) {
	conn, err := p.dial(connect, name)
	if err == nil {
		l.others = append(l.others, conn)
		l.gather()
	}
	return conn, err
}

// openOn opens a stream, waiting for a bus that is still electing its leaders.
func openOn[T any](p *Process, conn *nats.Conn, open func(context.Context, *nats.Conn, int) (T, error)) (T, error) {
	guard := strandGuard{conn: conn}
	return await(p, "the log", func() (T, error) {
		opened, err := open(p.ctx, conn, p.access.Replicas())
		guard.note(err)
		return opened, err
	})
}

// strandGuard moves a connection away from a server that cannot reach the log.
type strandGuard struct {
	conn  *nats.Conn
	since time.Time
}

func (g *strandGuard) note(failure error) {
	switch {
	case failure == nil:
		g.since = time.Time{}
	case g.since.IsZero():
		g.since = time.Now()
	case time.Since(g.since) > strandedAfter:
		g.since = time.Time{}
		rpc.Move(g.conn)
	}
}

// gather moves the connections that are not on the anchor's server.
func (l *link) gather() {
	home := l.anchor.ConnectedUrl()
	for _, conn := range l.others {
		if home != "" && conn.ConnectedUrl() != home && conn.SetServerPool([]string{home}) == nil {
			_ = conn.ForceReconnect() // It fails only on a closed connection.
		}
	}
}

func (l *link) keepTogether(ctx context.Context) error {
	for ; ctx.Err() == nil; _ = pause.For(ctx, watchInterval) {
		l.gather()
	}
	return nil
}

// logCheck returns what finds out whether the log can be reached and written, and whether the fold keeps up with it.
func (l *link) logCheck(ctx context.Context) func() error {
	guard := strandGuard{conn: l.anchor}
	return func() error {
		head, err := l.fold.Log().Head(ctx)
		if err == nil && l.fold.Log().Replicated() {
			err = l.leaderCheck(ctx)
		}
		if guard.note(err); err != nil {
			return err
		}
		l.head.Store(head)
		folding, cancel := context.WithTimeout(ctx, 2*watchInterval)
		defer cancel()
		if l.fold.Reach(folding, head) != nil {
			return errors.New("the fold is catching up")
		}
		return nil
	}
}

// leaderCheck fails while the log can store nothing. Its head does not show that, since a replica that
// has no leader answers for itself.
func (l *link) leaderCheck(ctx context.Context) error {
	js, err := jetstream.New(l.anchor)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	stream, err := js.Stream(ctx, eventlog.StreamName)
	if err != nil {
		return fmt.Errorf("find the log's leader: %w", err)
	}
	if group := stream.CachedInfo().Cluster; group != nil && group.Leader == "" {
		return errors.New("it has no leader, which takes a majority of the bus servers")
	}
	return nil
}
