package agent

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const (
	// requestTimeout outlasts an election in a replicated log.
	requestTimeout = 10 * time.Second
	// After a failed request the pause doubles from one to the other.
	minRetryDelay = 10 * time.Millisecond
	maxRetryDelay = time.Second
	// startDelay holds back news of a start, so that a short job's end can go in the same report.
	startDelay = 20 * time.Millisecond
)

// link decides when to send a SyncRequest, and has at most one in flight. It belongs to the main loop.
type link struct {
	conn    *nats.Conn
	node    string
	log     *slog.Logger
	machine api.Machine
	join    *string

	registered bool
	heartbeat  time.Duration
	// term is that of the last orders.
	term uint64
	// due is when a request must go. Before retryAt, none may.
	due, retryAt time.Time
	retryDelay   time.Duration
	timer        *time.Timer

	// abandon is set while a request is in flight.
	abandon context.CancelFunc
	replies chan reply
}

// reply is the result of a SyncRequest.
type reply struct {
	request *nodeapi.SyncRequest
	orders  nodeapi.Orders
	err     error
}

// consider sends a request if one is due and none is in flight. Otherwise l.timer or l.replies will
// wake the main loop.
func (l *link) consider(ctx context.Context, pending func() []nodeapi.Report, scripts []nodeapi.ScriptReport, complete func(*nodeapi.SyncRequest) (urgent bool)) {
	if l.abandon != nil {
		return
	}
	now, reports := time.Now(), pending()
	request := &nodeapi.SyncRequest{Reports: reports, Scripts: scripts}
	if complete(request) || len(scripts) > 0 || slices.ContainsFunc(reports, func(r nodeapi.Report) bool { return r.End != nil }) {
		l.due = now
	} else if len(reports) > 0 && l.due.Sub(now) > startDelay {
		l.due = now.Add(startDelay)
	}
	if wait := max(l.due.Sub(now), l.retryAt.Sub(now)); wait > 0 {
		l.timer.Reset(wait)
		return
	}
	if request.Load = readLoad(); !l.registered {
		request.Machine, request.Join = &l.machine, l.join
	}
	l.due = now.Add(l.heartbeat)
	ctx, l.abandon = context.WithTimeout(ctx, requestTimeout)
	go func() {
		r := reply{request: request}
		r.err = rpc.Request(ctx, l.conn, nodeapi.RequestSubject(l.node, nodeapi.OpSync), request, &r.orders)
		l.replies <- r
	}()
}

// answered ends the request in flight.
func (l *link) answered(r *reply) {
	l.abandon()
	l.abandon = nil
	if r.err == nil {
		if l.retryDelay == maxRetryDelay {
			l.log.Info("the node service answers again")
		}
		l.registered, l.retryDelay = l.registered || r.request.Machine != nil, 0
		l.heed(&r.orders)
		if r.request.Machine != nil && r.orders.Register {
			l.due = time.Now().Add(maxRetryDelay) // It has just been told, so do not spin.
		}
		return
	}
	delay := min(max(2*l.retryDelay, minRetryDelay), maxRetryDelay)
	if delay == maxRetryDelay && l.retryDelay < delay {
		l.log.Warn("the node service does not answer; jobs keep running", "error", r.err)
	}
	l.due, l.retryAt, l.retryDelay = time.Time{}, time.Now().Add(delay), delay
}

// heed takes from orders what concerns the link.
func (l *link) heed(orders *nodeapi.Orders) {
	if heartbeat := time.Duration(orders.Heartbeat) * time.Second; heartbeat > 0 {
		l.due, l.heartbeat = l.due.Add(heartbeat-l.heartbeat), heartbeat
	}
	if orders.Register {
		l.registered, l.due = false, time.Time{}
	}
	if l.term != 0 && orders.Term > l.term {
		l.reconnected() // A request in flight may be with an instance that hangs.
	}
	l.term = orders.Term
}

// reconnected makes up at once for the orders and the reply that may have been missed.
func (l *link) reconnected() {
	l.due, l.retryAt, l.retryDelay = time.Time{}, time.Time{}, 0
	if l.abandon != nil {
		l.abandon()
	}
}
