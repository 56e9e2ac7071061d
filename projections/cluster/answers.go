package cluster

import (
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// answers keeps the replies to recent requests that had keys.
type answers struct {
	replies map[events.RequestKey][]byte
	// order is oldest first.
	order []answered
	bytes int
}

type answered struct {
	request events.RequestKey
	time    int64
}

// Answer returns the reply that a request has already been given, in MessagePack.
func (s *State) Answer(request events.RequestKey) (reply []byte, found bool) {
	reply, found = s.answers.replies[request]
	return reply, found
}

func (a *answers) add(e *events.RequestAnswered, now int64) {
	if _, known := a.replies[e.Request]; !known {
		a.replies[e.Request] = e.Reply
		a.order = append(a.order, answered{e.Request, now})
		a.bytes += len(e.Reply)
	}
}

func (a *answers) expire(now int64) {
	oldest := now - int64(api.KeyWindow/time.Second)
	for len(a.order) > api.MaxKeys || a.bytes > api.MaxAnswerBytes || len(a.order) > 0 && a.order[0].time < oldest {
		a.bytes -= len(a.replies[a.order[0].request])
		delete(a.replies, a.order[0].request)
		a.order[0] = answered{}
		a.order = a.order[1:]
	}
}
