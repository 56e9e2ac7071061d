package pmi

import (
	"fmt"
	"slices"
)

// ErrStoreFull is why a pair past MaxStoreBytes is refused.
var ErrStoreFull = fmt.Errorf("the ranks have stored more than %d MiB through PMI", MaxStoreBytes>>20)

// Abort says that the step must be ended, because a rank asked for that or cannot go on.
type Abort struct {
	Rank   int
	Reason string
}

func (a *Abort) String() string { return fmt.Sprintf("task %d: %s", a.Rank, a.Reason) }

// ReasonGone is the Reason for a rank without which a barrier can never end.
const ReasonGone = "it ended while other tasks wait for it in a PMI barrier"

// Hub joins the PMI servers of a step's nodes. It is not safe for concurrent use.
type Hub struct {
	send func(node int, data []byte)
	// pairs are by node, so that the order of arrival never decides between two values of a key.
	pairs   [][]Pair
	bytes   int
	arrived map[int]bool
	gone    *Abort
	aborted bool
	names   map[string]string
}

// NewHub returns the hub of a step. It calls send from Receive, with data that nobody may change.
func NewHub(nodes int, send func(node int, data []byte)) *Hub {
	return &Hub{send: send, pairs: make([][]Pair, nodes), arrived: map[int]bool{}, names: map[string]string{}}
}

// Receive takes a message from a node. After an Abort or an error the caller ends the step, and the
// hub ignores whatever follows.
func (h *Hub) Receive(node int, data []byte) (abort *Abort, err error) {
	if h.aborted {
		return nil, nil
	}
	m, err := Decode(data)
	if err == nil {
		abort, err = h.take(node, &m)
	}
	if abort == nil && len(h.arrived) > 0 {
		abort = h.gone
	}
	h.aborted = abort != nil || err != nil
	return abort, err
}

func (h *Hub) take(node int, m *Message) (*Abort, error) {
	switch {
	case m.Kind == KindPairs || m.Kind == KindBarrier:
		return nil, h.gather(node, m)
	case m.Kind == KindAbort:
		return &Abort{m.Rank, m.Text}, nil
	case m.Kind == KindGone:
		if h.gone == nil {
			h.gone = &Abort{m.Rank, ReasonGone}
		}
	case m.Kind >= KindPublish && m.Kind <= KindLookup && len(m.Pairs) == 1:
		answer := Message{Kind: KindAnswer, Rank: m.Rank}
		if pair, ok := h.serveName(m.Kind, m.Pairs[0]); ok {
			answer.Pairs = []Pair{pair}
		}
		h.send(node, answer.Encode())
	default:
		return nil, fmt.Errorf("a node sent a PMI message of the unexpected kind %d", m.Kind)
	}
	return nil, nil
}

func (h *Hub) gather(node int, m *Message) error {
	for _, pair := range m.Pairs {
		h.bytes += pair.Size()
	}
	if h.bytes > MaxStoreBytes {
		return ErrStoreFull
	}
	if h.pairs[node] = append(h.pairs[node], m.Pairs...); m.Kind == KindBarrier {
		h.arrived[node] = true
	}
	if len(h.arrived) < len(h.pairs) {
		return nil
	}
	messages := EncodeBarrier(slices.Concat(h.pairs...))
	clear(h.pairs)
	clear(h.arrived)
	h.bytes = 0
	for to := range h.pairs {
		for _, data := range messages {
			h.send(to, data)
		}
	}
	return nil
}

func (h *Hub) serveName(kind Kind, service Pair) (Pair, bool) {
	port, known := h.names[service.Key]
	if kind == KindPublish {
		ok := !known && len(h.names) < MaxNames
		if ok {
			h.names[service.Key] = service.Value
		}
		return service, ok
	}
	if kind == KindUnpublish {
		delete(h.names, service.Key)
	}
	return Pair{service.Key, port}, known
}
