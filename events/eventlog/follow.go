package eventlog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/events"
)

const (
	// echoBuffer bounds what waits for a slow follower. Echoes past it are dropped, and fetched later.
	echoBuffer = 256
	// idleCheck is how often a follower that hears nothing makes sure that it has missed nothing.
	idleCheck = time.Second
	// lowHeadChecks is how many idle checks in a row must find the log too short. One can be
	// answered by a server that has just lost its leadership.
	lowHeadChecks = 15

	fetchFrames = 1024
	fetchBytes  = 8 << 20
)

// Follow calls apply for every frame after the given position, in order, until ctx ends, apply
// fails, or the log proves to be damaged. It waits out an unreachable bus, and apply may block.
// Frames that have left the stream come from the archive. An entry is valid until apply returns.
//
// It listens to the stream's echo of each append and fills gaps with direct gets, because
// JetStream's ordered consumers stall after a server fails and skip missing frames silently.
func (l *Log) Follow(ctx context.Context, after events.Position, apply func(*events.Entry) error) error {
	echoes := make(chan *nats.Msg, echoBuffer)
	sub, err := l.conn.ChanSubscribe(echoSubjects+"*", echoes)
	if err != nil {
		return fmt.Errorf("follow the log: %w", err)
	}
	defer unsubscribe(sub)
	f := follower{reader: reader{log: l}, chain: events.NewFleetingChain(after), apply: apply}
	idle := time.NewTimer(idleCheck)
	defer idle.Stop()
	for err = f.catchUp(ctx); err == nil; idle.Reset(idleCheck) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case echo := <-echoes:
			err = f.hear(ctx, echo)
		case <-idle.C:
			err = f.check(ctx)
		}
	}
	return err
}

type follower struct {
	reader
	chain    *events.Chain
	apply    func(*events.Entry) error
	lowHeads int
}

func (f *follower) seq() uint64 { return f.chain.Position().Seq }

func (f *follower) take(stored events.Stored) error {
	entry, err := f.chain.Next(stored)
	if err != nil {
		return err
	}
	return f.apply(entry)
}

func (f *follower) hear(ctx context.Context, echo *nats.Msg) error {
	stored, err := parseStored(echo)
	switch {
	case err != nil || stored.Seq <= f.seq():
		return err
	case stored.Seq == f.seq()+1:
		return f.take(stored)
	}
	return f.catchUp(ctx)
}

func (f *follower) check(ctx context.Context) error {
	head, err := f.log.Head(ctx)
	if err != nil {
		return ctx.Err() // The bus is away; the next check tries again.
	}
	if head < f.seq() {
		if f.lowHeads++; f.lowHeads == lowHeadChecks {
			return fmt.Errorf("the log ends at frame %d, but frame %d has been read: it has lost data", head, f.seq())
		}
		return nil
	}
	f.lowHeads = 0
	if head == f.seq() {
		return nil
	}
	return f.catchUp(ctx)
}

// catchUp reads until it reaches the head or the bus stops answering.
func (f *follower) catchUp(ctx context.Context) error {
	for ctx.Err() == nil {
		frames, err := f.read(ctx, f.seq()+1)
		for _, stored := range frames {
			if err := f.take(stored); err != nil {
				return err
			}
		}
		if errors.Is(err, ErrDamaged) {
			return err
		}
		if len(frames) == 0 {
			return nil
		}
	}
	return ctx.Err()
}

// fetch returns the next frames from sequence first on. With an error, it returns those that came.
func (l *Log) fetch(ctx context.Context, first uint64) ([]events.Stored, error) {
	inbox := l.conn.NewInbox()
	sub, err := l.conn.SubscribeSync(inbox)
	if err != nil {
		return nil, err
	}
	defer unsubscribe(sub)
	request := fmt.Appendf(nil, `{"seq":%d,"batch":%d,"max_bytes":%d,"next_by_subj":"%s*"}`,
		first, fetchFrames, fetchBytes, writeSubjects)
	if err := l.conn.PublishRequest("$JS.API.DIRECT.GET."+StreamName, inbox, request); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var frames []events.Stored
	for {
		msg, err := sub.NextMsgWithContext(ctx)
		if err != nil || msg.Header.Get("Status") != "" {
			return frames, err
		}
		stored, err := parseStored(msg)
		// A break within a batch may be a message lost on the way. A real gap heads the next batch.
		if err != nil || len(frames) > 0 && stored.Seq != frames[len(frames)-1].Seq+1 {
			return frames, err
		}
		frames = append(frames, stored)
	}
}

var errBadHeaders = fmt.Errorf("%w: the bus sent a frame without its sequence and timestamp", ErrDamaged)

func parseStored(msg *nats.Msg) (events.Stored, error) {
	seq, seqErr := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	stamp, stampErr := time.Parse(time.RFC3339Nano, msg.Header.Get(jetstream.TimeStampHeaer))
	if seqErr != nil || stampErr != nil {
		return events.Stored{}, errBadHeaders
	}
	return events.Stored{Seq: seq, Nanos: stamp.UnixNano(), Data: msg.Data}, nil
}

// unsubscribe fails only on a closed connection, which has no subscriptions left.
func unsubscribe(sub *nats.Subscription) { _ = sub.Unsubscribe() }
