package main

import (
	"errors"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
)

var errDiskFull = errors.New("the log refused a write: no space left on device")

// bus stands in for JetStream. It keeps what it has acknowledged, and checks the fence.
type bus struct {
	*process
	frames    []events.Stored
	last      map[events.Writer]uint64
	snapshots [][]byte
	// full counts the faults that keep its disk full.
	full int
}

func (b *bus) append(writer events.Writer, last uint64, data []byte) (uint64, error) {
	switch {
	case last != b.last[writer] && b.broken != brokenFence:
		return 0, eventlog.ErrFenced
	case b.full > 0 && b.chance(0.8):
		return 0, errDiskFull
	}
	stored := events.Stored{Seq: uint64(len(b.frames) + 1), Nanos: b.now().UnixNano(), Data: data}
	b.frames, b.last[writer] = append(b.frames, stored), stored.Seq
	b.referee.logged(stored)
	for _, in := range b.instances {
		if in.server != nil {
			b.echo(in, stored.Seq)
		}
	}
	if b.full > 0 {
		return 0, errDiskFull // A server with no space can refuse what its peers go on to store.
	}
	return stored.Seq, nil
}

// echo tells a follower of a frame. If that is lost, the follower's idle check finds the frame.
func (b *bus) echo(to *instance, seq uint64) {
	if to.dead || to.state.Seq >= seq {
		return
	}
	b.send(to.process, func() { to.foldUpTo(seq) })
	b.after(idleCheck, func() { b.echo(to, seq) })
}

// head may be stale during faults, as it is from a bus server that has just lost its leadership.
func (b *bus) head() uint64 {
	if b.chance(b.weather.late) {
		return b.Uint64N(uint64(len(b.frames) + 1))
	}
	return uint64(len(b.frames))
}
