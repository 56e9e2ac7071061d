// Package uplink is an agent's side of its exchange with the node service.
package uplink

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
	// RequestTimeout outlasts an election in a replicated log.
	RequestTimeout = 10 * time.Second
	// After a failed request the pause doubles from one to the other.
	minRetryDelay = 10 * time.Millisecond
	maxRetryDelay = time.Second
	// startDelay holds back news of a start, so that a short job's end can go in the same report.
	startDelay = 20 * time.Millisecond
)

// Options say which node a Link speaks for.
type Options struct {
	Conn    *nats.Conn
	Node    string
	Logger  *slog.Logger
	Machine api.Machine
	// Join is as in nodeapi.SyncRequest.
	Join *string
	// Load is read for each request.
	Load func() *api.Load
}

// Link decides when to send a SyncRequest, and has at most one in flight. It belongs to an agent's main loop.
type Link struct {
	Options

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
	replies chan Reply
}

// New returns a link whose first request is due.
func New(options Options) *Link {
	return &Link{Options: options, heartbeat: RequestTimeout, timer: time.NewTimer(0), replies: make(chan Reply, 1)}
}

// Due receives when it is time to call Consider again.
func (l *Link) Due() <-chan time.Time { return l.timer.C }

// Replies receives the result of each request, which must be passed to Answered.
func (l *Link) Replies() <-chan Reply { return l.replies }

// Reply is the result of a SyncRequest.
type Reply struct {
	Request *nodeapi.SyncRequest
	Orders  nodeapi.Orders
	Err     error
}

// Consider sends a request if one is due and none is in flight. Otherwise Due or Replies will
// wake the main loop.
func (l *Link) Consider(ctx context.Context, pending func() []nodeapi.Report, scripts []nodeapi.ScriptReport, complete func(*nodeapi.SyncRequest) (urgent bool)) {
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
	if request.Load = l.Load(); !l.registered {
		request.Machine, request.Join = &l.Machine, l.Join
	}
	l.due = now.Add(l.heartbeat)
	ctx, l.abandon = context.WithTimeout(ctx, RequestTimeout)
	go func() {
		r := Reply{Request: request}
		r.Err = rpc.Request(ctx, l.Conn, nodeapi.RequestSubject(l.Node, nodeapi.OpSync), request, &r.Orders)
		l.replies <- r
	}()
}

// Answered ends the request in flight.
func (l *Link) Answered(r *Reply) {
	l.abandon()
	l.abandon = nil
	if r.Err == nil {
		if l.retryDelay == maxRetryDelay {
			l.Logger.Info("the node service answers again")
		}
		l.registered, l.retryDelay = l.registered || r.Request.Machine != nil, 0
		l.Heed(&r.Orders)
		if r.Request.Machine != nil && r.Orders.Register {
			l.due = time.Now().Add(maxRetryDelay) // It has just been told, so do not spin.
		}
		return
	}
	delay := min(max(2*l.retryDelay, minRetryDelay), maxRetryDelay)
	if delay == maxRetryDelay && l.retryDelay < delay {
		l.Logger.Warn("the node service does not answer; jobs keep running", "error", r.Err)
	}
	l.due, l.retryAt, l.retryDelay = time.Time{}, time.Now().Add(delay), delay
}

// Heed takes from orders what concerns the link.
func (l *Link) Heed(orders *nodeapi.Orders) {
	if heartbeat := time.Duration(orders.Heartbeat) * time.Second; heartbeat > 0 {
		l.due, l.heartbeat = l.due.Add(heartbeat-l.heartbeat), heartbeat
	}
	if orders.Register {
		l.registered, l.due = false, time.Time{}
	}
	if l.term != 0 && orders.Term > l.term {
		l.Reconnected() // A request in flight may be with an instance that hangs.
	}
	l.term = orders.Term
}

// Reconnected makes up at once for the orders and the reply that may have been missed.
func (l *Link) Reconnected() {
	l.due, l.retryAt, l.retryDelay = time.Time{}, time.Time{}, 0
	if l.abandon != nil {
		l.abandon()
	}
}
