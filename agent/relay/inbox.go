package relay

import (
	"context"
	"os"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// A task that has this much input waiting holds up any more.
const (
	maxQueuedBytes  = stepio.MaxInputBytes
	maxQueuedPieces = 4096
)

// endOfFileKey is what a terminal takes for the end of input, which cannot be closed there.
const endOfFileKey = "\x04"

// Inbox holds a step's input until its tasks have read it.
type Inbox struct {
	monitor monitor
	readers []*Reader
	serials Serials
	ended   bool
}

// Reader is one task's place in an Inbox. The readers share the bytes in their queues.
type Reader struct {
	inbox  *Inbox
	rank   int
	queue  [][]byte
	queued int
	closed bool
}

// NewInbox returns an inbox that nobody reads yet.
func NewInbox() *Inbox { return &Inbox{serials: Serials{}} }

// AddReader keeps all later input for a task.
func (in *Inbox) AddReader(rank int) *Reader {
	in.monitor.Lock()
	defer in.monitor.Unlock()
	r := &Reader{inbox: in, rank: rank}
	in.readers = append(in.readers, r)
	return r
}

// Push answers a request. It waits for room until ctx ends.
func (in *Inbox) Push(ctx context.Context, request *stepio.InputRequest) (*stepio.InputReply, error) {
	if len(request.Data) > stepio.MaxInputBytes {
		return nil, api.Errorf(api.CodeTooLarge, "one request carries at most %d bytes of input", stepio.MaxInputBytes)
	}
	wants := func(r *Reader) bool {
		return !r.closed && !in.ended && (request.Rank == nil || *request.Rank == r.rank)
	}
	full := func(r *Reader) bool {
		return wants(r) && (r.queued >= maxQueuedBytes || len(r.queue) >= maxQueuedPieces)
	}
	in.monitor.Lock()
	defer in.monitor.Unlock()
	if !in.monitor.await(ctx, func() bool { return in.serials.Seen(request.Batch) || !slices.ContainsFunc(in.readers, full) }) {
		return &stepio.InputReply{Full: true}, nil
	}
	if !in.serials.Seen(request.Batch) {
		if err := in.serials.Note(request.Batch); err != nil {
			return nil, err
		}
		for _, r := range in.readers {
			if wants(r) && len(request.Data) > 0 {
				r.queue, r.queued = append(r.queue, request.Data), r.queued+len(request.Data)
			}
		}
		in.ended = in.ended || request.End
		in.monitor.wake()
	}
	return &stepio.InputReply{Closed: !slices.ContainsFunc(in.readers, wants)}, nil
}

// ToPipe copies the task's input to a pipe, and closes that at the end.
func (r *Reader) ToPipe(pipe *os.File) {
	r.copy(pipe)
	_ = pipe.Close() // It may have been closed to interrupt the copy.
}

// ToTerminal types the task's input.
func (r *Reader) ToTerminal(terminal *os.File) {
	r.copy(terminal)
	_, _ = terminal.WriteString(endOfFileKey) // The task may have gone.
}

func (r *Reader) copy(to *os.File) {
	defer r.Close()
	for data := r.take(); data != nil; data = r.take() {
		if _, err := to.Write(data); err != nil {
			return
		}
	}
}

func (r *Reader) take() (data []byte) {
	m := &r.inbox.monitor
	m.Lock()
	defer m.Unlock()
	m.await(context.Background(), func() bool { return len(r.queue) > 0 || r.closed || r.inbox.ended })
	if len(r.queue) > 0 {
		data, r.queue[0] = r.queue[0], nil
		r.queue, r.queued = r.queue[1:], r.queued-len(data)
		m.wake()
	}
	return data
}

// Close says that the task reads no more, so that it holds up no other.
func (r *Reader) Close() {
	m := &r.inbox.monitor
	m.Lock()
	defer m.Unlock()
	r.closed, r.queue, r.queued = true, nil, 0
	m.wake()
}
