package main

import (
	"time"

	"github.com/sluice-hpc/sluice/internal/rpc"
)

const (
	maxLatency = 3 * time.Millisecond
	// maxLateness outlasts every timeout, a takeover, and the loss of a node.
	maxLateness = 25 * time.Second
)

// weather is the chance that a message is lost, that it is repeated, and that a copy of it is late.
type weather struct{ loss, repeat, late float64 }

// process is one life of a program. A restart is another process, which gets none of its messages.
type process struct {
	*world
	name string
	// react, if set, is called after each thing that happens to the process.
	react func()

	dead bool
	// Faults can overlap, so these count them.
	pauses, cuts int
	backlog      []func()
}

func (p *process) healthy() bool { return !p.dead && p.pauses == 0 && p.cuts == 0 }

// later does something in the process, unless it has died by then. If it is paused, that waits.
func (p *process) later(delay time.Duration, do func()) {
	p.after(delay, func() {
		switch {
		case p.dead:
		case p.pauses > 0:
			p.backlog = append(p.backlog, do)
		default:
			if do(); p.react != nil && !p.dead {
				p.react()
			}
		}
	})
}

// pause is SIGSTOP, and then SIGCONT. What came meanwhile is noticed in any order.
func (p *process) pause(period time.Duration) {
	p.pauses++
	p.after(period, func() {
		p.pauses--
		for _, do := range p.backlog {
			p.later(p.upTo(maxLatency), do)
		}
		p.backlog = nil
	})
}

func (p *process) cutOff(period time.Duration) {
	p.cuts++
	p.after(period, func() { p.cuts-- })
}

// send has another process do something: once as a rule, but perhaps never, twice or late.
func (p *process) send(to *process, do func()) {
	if p.dead || p.cuts > 0 || to.cuts > 0 || p.chance(p.weather.loss) {
		return
	}
	for again := true; again; again = p.chance(p.weather.repeat) {
		delay := p.upTo(maxLatency)
		if p.chance(p.weather.late) {
			delay += p.upTo(pick(p.dice, 100*time.Millisecond, 3*time.Second, maxLateness))
		}
		to.later(delay, do)
	}
}

// wire encodes a message, and returns what decodes it, so that processes share no memory.
func wire[T any, M interface {
	*T
	rpc.Message
}](message M) func() M {
	data := must(message.MarshalMsg(nil))
	return func() M {
		received := M(new(T))
		must(received.UnmarshalMsg(data))
		return received
	}
}

// responder carries a service's first answer to one request back to the caller.
type responder struct {
	from, to *process
	hear     func(rpc.Message, error)
	answered bool
}

func (r *responder) Reply(reply rpc.Message) { r.answer(reply, nil) }
func (r *responder) Refuse(err error)        { r.answer(nil, err) }

func (r *responder) answer(reply rpc.Message, err error) {
	if !r.answered {
		r.answered = true
		r.from.send(r.to, func() { r.hear(reply, err) })
	}
}

// call sends a request to every instance that takes such requests, as NATS does, so also to one that
// does not know yet that it has been deposed. done gets the first answer, or errTimeout.
func call[S server](from *process, timeout time.Duration, deliver func(S, *responder), done func(rpc.Message, error)) {
	over := false
	hear := func(reply rpc.Message, err error) {
		if !over {
			over = true
			done(reply, err)
		}
	}
	for _, in := range from.instances {
		if service, serves := in.server.(S); serves {
			from.send(in.process, func() { deliver(service, &responder{from: in.process, to: from, hear: hear}) })
		}
	}
	from.later(timeout, func() { hear(nil, errTimeout) })
}
