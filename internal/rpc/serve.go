package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/denial"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// Requests that have come and are not yet in their caller's line are bounded too. Filing one takes
// about as long as receiving it. Past the bound they are dropped, and their senders try again.
const (
	maxUnfiledRequests = 100_000
	maxUnfiledBytes    = 32 * api.MaxMessageBytes
)

// Call is one request. It may be answered at any time and from any goroutine. Only the first
// answer is sent.
type Call struct {
	// Caller is the user or the node that sent the request.
	Caller string
	Op     api.Op

	conn     *nats.Conn
	body     []byte
	request  Message
	replyTo  string
	audited  bool
	answered atomic.Bool
	cleanUp  func()
}

// ServeUsers hands users' requests for op to handle, one at a time, and the users take turns.
// Every instance that serves gets every request, so one that has frozen and is still subscribed
// takes none from its successor.
func ServeUsers(nc *nats.Conn, op api.Op, handle func(*Call)) (*nats.Subscription, error) {
	return serve(nc, op, audience{subject: api.RequestSubject, inbox: api.InboxPrefix, audited: true}, handle)
}

// ServeAgents is ServeUsers for agents' requests.
func ServeAgents(nc *nats.Conn, op api.Op, handle func(*Call)) (*nats.Subscription, error) {
	return serve(nc, op, audience{subject: nodeapi.RequestSubject, inbox: nodeapi.InboxPrefix}, handle)
}

// ServeNode is ServeUsers for the requests that users send to one node.
func ServeNode(nc *nats.Conn, node string, op api.Op, handle func(*Call)) (*nats.Subscription, error) {
	subject := func(user string, op api.Op) string { return stepio.Subject(node, user, op) }
	return serve(nc, op, audience{subject: subject, inbox: api.InboxPrefix}, handle)
}

// audience is where one sort of caller sends requests and gets replies.
type audience struct {
	subject func(caller string, op api.Op) string
	inbox   func(caller string) string
	// audited has refusals of access logged. Only a service may ask for that, and only about users.
	audited bool
}

// callerToken is the place of the caller's name among the tokens of a request's subject: before the op.
func callerToken(tokens []string) int { return len(tokens) - 2 }

func (a audience) anyCaller(op api.Op) string {
	tokens := strings.Split(a.subject("caller", op), ".")
	tokens[callerToken(tokens)] = "*"
	return strings.Join(tokens, ".")
}

// caller names the sender of msg, unless the reply would go outside that sender's inbox. The bus
// does not check reply subjects, so answering would let anyone make a service publish anywhere.
func (a audience) caller(msg *nats.Msg) (string, bool) {
	tokens := strings.Split(msg.Subject, ".")
	name, ok := api.UnescapeName(tokens[callerToken(tokens)])
	return name, ok && strings.HasPrefix(msg.Reply, a.inbox(name)+".")
}

func serve(nc *nats.Conn, op api.Op, from audience, handle func(*Call)) (*nats.Subscription, error) {
	pool := NewPool(1, 1)
	sub, err := nc.Subscribe(from.anyCaller(op), func(msg *nats.Msg) {
		caller, ok := from.caller(msg)
		if !ok {
			slog.Debug("dropped a request whose reply subject is outside its sender's inbox", "subject", msg.Subject)
			return
		}
		call := &Call{Caller: caller, Op: op, conn: nc, body: msg.Data, replyTo: msg.Reply, audited: from.audited}
		err := pool.add(call, func(call *Call) {
			if msg.Sub.IsValid() { // An instance that has stopped leaves the answer to its successor.
				handle(call)
			}
		})
		if err != nil {
			call.Refuse(err)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("serve %s: %w", op, err)
	}
	if err := sub.SetPendingLimits(maxUnfiledRequests, maxUnfiledBytes); err != nil {
		return nil, fmt.Errorf("serve %s: %w", op, errors.Join(err, sub.Unsubscribe()))
	}
	_ = nc.Flush() // If the bus is away just now, the connection subscribes again when it is back.
	return sub, nil
}

func (c *Call) survivePanic() {
	if cause := recover(); cause != nil {
		slog.Error("a request's handler panicked", "op", c.Op, "caller", c.Caller, "panic", cause, "stack", string(debug.Stack()))
		c.Refuse(api.Errorf(api.CodeInternal, "Internal error: the cluster's log file has the details"))
	}
}

// Size is the request's length in bytes.
func (c *Call) Size() int { return len(c.body) }

// Decode reads the request. Its error is fit for Refuse.
func (c *Call) Decode(into Message) error {
	err := DecodeRequest(c.body, into)
	if err == nil {
		c.request = into
	}
	return err
}

// AfterReply has cleanUp run once the answer, or a refusal, has been sent. Until then the reply may
// use memory that it only borrows. A handler calls this at most once, and before it answers.
func (c *Call) AfterReply(cleanUp func()) { c.cleanUp = cleanUp }

// Reply answers in the request's encoding.
func (c *Call) Reply(reply Message) {
	if c.answered.Swap(true) {
		return
	}
	if c.cleanUp != nil {
		defer c.cleanUp()
	}
	// Every service answers through here, so none can forget to have its refusals logged.
	if denied, found := denial.InReply(c.request, reply); found && c.audited {
		denied.User, denied.Op = c.Caller, c.Op
		denied.Report(c.conn)
	}
	if err := c.send(reply); err != nil {
		// A closed connection fails this too, and then the caller's retry finds another instance.
		_ = c.send(&api.Refusal{Error: AsRefusal(err)})
	}
}

// Refuse answers with err. One that is not an *api.Error is reported as internal.
func (c *Call) Refuse(err error) { c.Reply(&api.Refusal{Error: AsRefusal(err)}) }

// replyBuffers are reused, since Publish copies and a page of jobs takes megabytes.
var replyBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *Call) send(reply Message) (err error) {
	var body []byte
	if isMessagePack(c.body) {
		buffer := replyBuffers.Get().(*[]byte)
		defer replyBuffers.Put(buffer)
		*buffer, err = reply.MarshalMsg((*buffer)[:0])
		body = *buffer
	} else {
		body, err = json.Marshal(WithEmptyLists(reply))
	}
	if err != nil {
		return err
	}
	if len(body) > api.MaxMessageBytes {
		return tooLarge("reply", len(body))
	}
	return c.conn.Publish(c.replyTo, body)
}

// AsRefusal returns what a caller is told about err.
func AsRefusal(err error) *api.Error {
	var refusal *api.Error
	switch {
	case errors.As(err, &refusal):
		return refusal
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return api.Errorf(api.CodeUnavailable, "The service is busy or stopping")
	default:
		return api.Errorf(api.CodeInternal, "Internal error: %v", err)
	}
}

func tooLarge(what string, size int) *api.Error {
	return api.Errorf(api.CodeTooLarge, "The %s is %d bytes, and a message holds at most %d", what, size, api.MaxMessageBytes)
}
