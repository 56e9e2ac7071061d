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

// Answer returns the reply that a request has already been given, in MessagePack.
func (s *State) Answer(request events.RequestKey) (reply []byte, found bool) {
	reply, found = s.answers.replies[request]
	return reply, found
}

func (a *answers) add(answer answered) {
	if _, known := a.replies[answer.Request]; !known {
		a.replies[answer.Request] = answer.Reply
		a.order = append(a.order, answer)
		a.bytes += len(answer.Reply)
	}
}

func (a *answers) expire(now int64) {
	oldest := now - int64(api.KeyWindow/time.Second)
	for len(a.order) > api.MaxKeys || a.bytes > api.MaxAnswerBytes || len(a.order) > 0 && a.order[0].Time < oldest {
		a.bytes -= len(a.order[0].Reply)
		delete(a.replies, a.order[0].Request)
		a.order[0] = answered{}
		a.order = a.order[1:]
	}
}
