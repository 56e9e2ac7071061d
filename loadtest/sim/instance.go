package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
)

// These are as in package eventlog.
const (
	busTimeout = 2 * time.Second
	idleCheck  = time.Second
)

var errTimeout = errors.New("no answer in time")

// server is a service's shell round its real core.
type server interface {
	// serve returns when the instance has been deposed or has died.
	serve(context.Context, *writer.Writer) error
	folded(*cluster.Changes)
}

// service is a writer of the log.
type service struct {
	name  events.Writer
	shell func(*instance) server
}

// instance is one process of a service, with a fold of its own. It is the writer.Log of the real
// writer, which runs in a coroutine and hands control back to the clock whenever it waits.
type instance struct {
	*process
	// server is nil until the instance has taken over.
	server server

	state    *cluster.State
	chain    *events.Chain
	foldedAt time.Duration

	yield func(struct{}) bool
	stop  func()
}

// startInstance starts a standby that tries to take over, from any snapshot or from none.
func (w *world) startInstance(s service) *instance {
	w.started++
	in := &instance{process: &process{world: w, name: fmt.Sprintf("%s/%d", s.name, w.started)}, state: cluster.New()}
	if len(w.bus.snapshots) > 0 && w.chance(0.8) {
		in.state = must(cluster.Restore(pick(w.dice, w.bus.snapshots...)))
	}
	in.chain = events.NewChain(in.state.Position)
	w.tracef("%s starts after frame %d", in.name, in.state.Seq)
	ctx, cancel := context.WithCancel(context.Background())
	resume, stop := iter.Pull(func(yield func(struct{}) bool) {
		in.yield = yield
		err := in.work(ctx, s)
		w.tracef("%s ends: %v", in.name, err)
	})
	in.stop = func() { cancel(); stop() }
	in.react = func() {
		if _, working := resume(); !working {
			in.crash()
		}
	}
	w.instances = append(w.instances, in)
	in.later(0, func() {})
	return in
}

func (in *instance) work(ctx context.Context, s service) error {
	w, err := writer.TakeOverAs(ctx, in, s.name, in.name, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	in.server = s.shell(in)
	in.bus.echo(in, uint64(len(in.bus.frames)))
	return in.server.serve(ctx, w)
}

func (in *instance) crash() {
	in.dead = true
	in.stop()
	in.instances = slices.DeleteFunc(in.instances, func(other *instance) bool { return other == in })
}

func (in *instance) foldUpTo(seq uint64) {
	for in.state.Seq < seq {
		changes := in.state.Apply(must(in.chain.Next(in.bus.frames[in.state.Seq])))
		if in.foldedAt = in.elapsed; in.server != nil {
			in.server.folded(changes)
		}
	}
}

// wait returns once the condition holds, or the process has died.
func (in *instance) wait(ctx context.Context, condition func() bool) error {
	for ctx.Err() == nil && !condition() {
		in.yield(struct{}{})
	}
	return ctx.Err()
}

// alarm returns the condition that the period has passed.
func (in *instance) alarm(period time.Duration) func() bool {
	rang := false
	in.later(period, func() { rang = true })
	return func() bool { return rang }
}

// askBus sends one request, and waits for the first answer.
func (in *instance) askBus(ctx context.Context, handle func() (uint64, error)) (seq uint64, err error) {
	err = errTimeout
	answered, late := false, in.alarm(busTimeout)
	in.send(in.bus.process, func() {
		result, refusal := handle()
		in.bus.send(in.process, func() {
			if !answered {
				seq, err, answered = result, refusal, true
			}
		})
	})
	if died := in.wait(ctx, func() bool { return answered || late() }); died != nil {
		return 0, died
	}
	return seq, err
}

func (in *instance) Append(ctx context.Context, name events.Writer, last uint64, frame []byte) (uint64, error) {
	seq, err := in.askBus(ctx, func() (uint64, error) { return in.bus.append(name, last, frame) })
	if errors.Is(err, errTimeout) {
		err = eventlog.ErrUnanswered
	}
	return seq, err
}

func (in *instance) Sync(ctx context.Context) error {
	head, err := in.askBus(ctx, func() (uint64, error) { return in.bus.head(), nil })
	if err != nil {
		return err
	}
	return in.Reach(ctx, head)
}

func (in *instance) Reach(ctx context.Context, seq uint64) error {
	return in.Await(ctx, func(state *cluster.State) bool { return state.Seq >= seq })
}

func (in *instance) Await(ctx context.Context, condition func(*cluster.State) bool) error {
	if in.server == nil && !condition(in.state) {
		in.bus.echo(in, uint64(len(in.bus.frames))) // Until now it has heard only what it waited for.
	}
	return in.wait(ctx, func() bool { return condition(in.state) })
}

func (in *instance) Read(look func(*cluster.State, time.Time)) <-chan struct{} {
	look(in.state, in.busTime())
	return nil
}

func (in *instance) Pause(ctx context.Context, period time.Duration) {
	_ = in.wait(ctx, in.alarm(period)) // The caller looks at ctx.
}

// busTime is log time plus what has passed here since, as in package live.
func (in *instance) busTime() time.Time { return in.state.Time().Add(in.elapsed - in.foldedAt) }
