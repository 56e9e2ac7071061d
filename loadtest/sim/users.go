package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/services/scheduling"
)

const (
	admin       = "root"
	callTimeout = 4 * time.Second
	retryDelay  = time.Second
)

var userNames = []string{admin, "ann", "bob"}

func who(user string) jobspec.Who {
	return jobspec.Who{Owner: api.Owner{User: user, UID: uint32(slices.Index(userNames, user))}, Home: "/"}
}

// login is the machine from which all users send their requests.
type login struct {
	*process
	keys int
	// waiting counts the requests that have no final answer yet.
	waiting int
}

// insist sends a request under one key until it gets an answer, as the client library does. Now and
// then it asks again all the same, as a user's script might.
func insist[S server](l *login, user string, deliver func(S, writer.Request), answered func(rpc.Message)) {
	l.keys++
	l.waiting++
	key := events.RequestKey{User: user, Key: fmt.Sprint(l.keys)}
	var try func()
	try = func() {
		if l.broken == brokenKeys {
			key.Key += "+"
		}
		deliver := func(s S, r *responder) { deliver(s, writer.Request{RequestKey: key, Responder: r}) }
		call(l.process, callTimeout, deliver, func(reply rpc.Message, err error) {
			var refusal *api.Error
			if errors.Is(err, errTimeout) || errors.As(err, &refusal) && refusal.Code == api.CodeUnavailable {
				l.later(retryDelay, try)
				return
			}
			if err == nil {
				answered(reply)
			}
			if !l.calm && l.chance(0.1) {
				l.later(l.upTo(20*time.Second), try)
				return
			}
			l.waiting--
		})
	}
	try()
}

// submit sends jobs in one request. Each one's comment becomes its tag.
func (l *login) submit(user string, jobs ...job) {
	body := new(api.SubmitRequest)
	for _, j := range jobs {
		j.Comment = l.referee.offered(j.script)
		body.Jobs = append(body.Jobs, j.JobRequest)
	}
	received := wire(body)
	insist(l, user, func(s *submissionShell, request writer.Request) {
		s.inbox = append(s.inbox, submitRequest{request, received()})
	}, func(reply rpc.Message) {
		for i, result := range reply.(*api.SubmitReply).Results {
			if result.Error == nil {
				l.referee.acknowledged(body.Jobs[i].Comment, result.JobID)
			}
		}
	})
}

// ask sends scheduling a request. Many make no sense by the time they arrive, and are refused.
func ask[Body any](l *login, user string, build func(scheduling.Asked, *Body) (scheduling.Request, error), body Body) {
	l.tracef("%s asks %T%+[2]v", user, body)
	insist(l, user, func(s *schedulingShell, request writer.Request) {
		s.inbox = append(s.inbox, must(build(scheduling.Asked{Request: request, Who: who(user)}, &body)))
	}, func(rpc.Message) {})
}
