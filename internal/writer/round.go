// Package writer is the shell that the writing services share: it takes requests in fairly, appends
// the facts that a round of decisions produced, and answers only once they are in the log.
package writer

import (
	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/caller"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Responder takes the answer to a request. Only the first answer counts.
type Responder interface {
	Reply(rpc.Message)
	Refuse(error)
}

// Request is what every request to change something has.
type Request struct {
	events.RequestKey
	Responder
}

// NewRequest describes a call that came with the given key, which may be empty.
func NewRequest(call *rpc.Call, key string) (Request, error) {
	if len(key) > api.MaxKeyBytes {
		return Request{}, api.Errorf(api.CodeTooLarge, "a key may have at most %d bytes", api.MaxKeyBytes)
	}
	return Request{events.RequestKey{User: call.Caller, Op: string(call.Op), Key: key}, call}, nil
}

// Identify is NewRequest for a change that depends on the caller's ids or groups.
func Identify(call *rpc.Call, key string) (Request, caller.Account, error) {
	request, err := NewRequest(call, key)
	if err != nil {
		return Request{}, caller.Account{}, err
	}
	account, err := caller.Lookup(call.Caller)
	return request, account, err
}

// Round is one frame in the making, and the answers that wait for it. It is plain data.
type Round struct {
	events.Builder
	// Forced appends the frame even with no events, to move log time on.
	Forced bool

	state   *cluster.State
	seen    events.Position
	keyed   map[events.RequestKey][]byte
	answers []answer
}

type answer struct {
	to    Responder
	reply rpc.Message
}

// NewRound starts a round of decisions about a state.
func NewRound(state *cluster.State) *Round { return &Round{state: state, seen: state.Position} }

// Idle reports whether the round has nothing to append.
func (r *Round) Idle() bool { return r.Empty() && !r.Forced }

// Repeat gives a request the answer that its key got before, if it did. The answer is read into blank.
func (r *Round) Repeat(request Request, blank rpc.Message) bool {
	earlier, found := r.keyed[request.RequestKey]
	if !found {
		earlier, found = r.state.Answer(request.RequestKey)
	}
	if !found {
		return false
	}
	if _, err := blank.UnmarshalMsg(earlier); err != nil {
		request.Refuse(err)
	} else {
		r.Answer(request, blank)
	}
	return true
}

// Answer sends a reply once the frame is in the log.
func (r *Round) Answer(to Responder, reply rpc.Message) {
	r.answers = append(r.answers, answer{to, reply})
}

// Remember logs the reply to a request that changed something, for its retries to find.
func (r *Round) Remember(request Request, reply rpc.Message) {
	if request.Key == "" {
		return
	}
	encoded, _ := reply.MarshalMsg(nil) // Generated types always encode.
	r.Add(&events.RequestAnswered{Request: request.RequestKey, Reply: encoded})
	if r.keyed == nil {
		r.keyed = map[events.RequestKey][]byte{}
	}
	r.keyed[request.RequestKey] = encoded
}

// Undo takes back all that was added for a request since the builder was copied.
func (r *Round) Undo(before events.Builder, request Request) {
	r.Builder = before
	delete(r.keyed, request.RequestKey)
}

// Frame encodes the round under a header, to which it adds what the round had seen.
func (r *Round) Frame(header events.Header) []byte {
	header.Seen, header.SeenHash = r.seen.Seq, r.seen.Hash
	return r.Encode(header)
}

// Settle sends the round's replies, or refuses them all if the frame could not be appended.
func (r *Round) Settle(failure error) {
	for _, answer := range r.answers {
		if failure != nil {
			answer.to.Refuse(failure)
		} else {
			answer.to.Reply(answer.reply)
		}
	}
}
