package events

import "github.com/tinylib/msgp/msgp"

//msgp:ignore Event

// Event is one fact.
type Event interface {
	// Kind is the name under which the event is stored.
	Kind() string
	msgp.Marshaler
	msgp.Unmarshaler
}

// Writer names a service that appends to the log.
type Writer string

// The writers.
const (
	Submission Writer = "submission"
	Scheduling Writer = "scheduling"
	Node       Writer = "node"
	Accounting Writer = "accounting"
	// Barrier is no service. Any process appends its empty frames, to learn where the log truly ends.
	Barrier Writer = "barrier"
)

// Actor is the user on whose request something was done. It is empty when the cluster acted alone.
type Actor struct {
	User string `json:"user,omitempty"`
	UID  uint32 `json:"uid,omitempty"`
}

// IsZero reports whether the cluster acted alone.
func (a Actor) IsZero() bool { return a.User == "" }

// RequestAnswered keeps the answer to a request that had a key, in the frame that holds its
// effects. Any writer appends it.
type RequestAnswered struct {
	Request RequestKey `json:"request"`
	// Reply is the answer in MessagePack.
	Reply []byte `json:"reply"`
}

// RequestKey identifies a request across its retries.
type RequestKey struct {
	User string `json:"user"`
	Op   string `json:"op"`
	Key  string `json:"key"`
}
