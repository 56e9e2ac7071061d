package relay

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

const (
	// windowBytes is how much may be unacknowledged before the tasks must wait: one pull on its way,
	// and the next.
	windowBytes = 2 * stepio.MaxPullBytes
	// historyBytes of acknowledged records are kept for followers.
	historyBytes = stepio.MaxPullBytes
	// gatherTime is how long news that nobody waits for is held, so that a short step takes one pull.
	gatherTime = 20 * time.Millisecond
)

// Outbox holds a node's records until the step's client has acknowledged them.
type Outbox struct {
	monitor monitor
	// records[0] is number first. Those before acknowledged are history.
	records             []stepio.Record
	first, acknowledged uint64
	window, history     int
	// afterText is the number after that of the last record of output.
	afterText uint64
	// ended says that the last record is in, and abandoned that the client will not be back.
	ended, abandoned bool
}

func (o *Outbox) next() uint64 { return o.first + uint64(len(o.records)) }

// Add appends a record, whether or not there is room.
func (o *Outbox) Add(record stepio.Record) {
	o.monitor.Lock()
	defer o.monitor.Unlock()
	if o.ended {
		return
	}
	o.records, o.ended = append(o.records, record), record.Kind == stepio.KindEnd
	o.window += record.Size()
	if record.IsText() {
		o.afterText = o.next()
	}
	if o.abandoned {
		o.acknowledge(o.next())
	}
	o.monitor.wake()
}

// Abandon stops holding records for the client.
func (o *Outbox) Abandon() {
	o.monitor.Lock()
	defer o.monitor.Unlock()
	o.abandoned = true
	o.acknowledge(o.next())
}

func (o *Outbox) acknowledge(upTo uint64) {
	if upTo <= o.acknowledged {
		return
	}
	for ; o.acknowledged < upTo; o.acknowledged++ {
		size := o.records[o.acknowledged-o.first].Size()
		o.window, o.history = o.window-size, o.history+size
	}
	for ; o.history > historyBytes; o.first++ {
		o.history -= o.records[0].Size()
		o.records[0], o.records = stepio.Record{}, o.records[1:]
	}
	o.monitor.wake()
}

// Pull answers a request. It waits for a record until ctx ends, unless there will be no more.
func (o *Outbox) Pull(ctx context.Context, request *stepio.PullRequest) (*stepio.PullReply, error) {
	o.monitor.Lock()
	defer o.monitor.Unlock()
	if request.From > o.next() {
		return nil, api.Errorf(api.CodeBadRequest, "record %d is asked for, but there have been only %d", request.From, o.next())
	}
	if !request.Follow {
		o.acknowledge(request.From)
	}
	o.monitor.await(ctx, func() bool { return o.ended || o.next() > request.From })
	if !o.pressing(request.From) {
		ctx, cancel := context.WithTimeout(ctx, gatherTime)
		defer cancel()
		o.monitor.await(ctx, func() bool { return o.pressing(request.From) })
	}
	first := max(request.From, o.first)
	waiting, count := o.records[first-o.first:], 0
	for room := min(request.MaxBytes, stepio.MaxPullBytes); count < len(waiting) && waiting[count].Size() <= room; count++ {
		room -= waiting[count].Size()
	}
	if request.MaxBytes >= stepio.MaxPullBytes {
		count = max(count, min(1, len(waiting)))
	}
	return &stepio.PullReply{First: first, Records: slices.Clone(waiting[:count]), More: count < len(waiting)}, nil
}

// pressing reports whether the records from this one on say more than that tasks started or succeeded.
func (o *Outbox) pressing(from uint64) bool {
	return o.ended || slices.ContainsFunc(o.records[max(from, o.first)-o.first:], func(r stepio.Record) bool {
		return r.Kind != stepio.KindStarted && (r.Kind != stepio.KindExit || !r.Exit.IsZero())
	})
}

// Backlog is the size of the records that have not been acknowledged.
func (o *Outbox) Backlog() int {
	o.monitor.Lock()
	defer o.monitor.Unlock()
	return o.window
}

// AwaitRoom waits until more output may be read.
func (o *Outbox) AwaitRoom() {
	o.await(context.Background(), func() bool { return o.window < windowBytes || o.ended })
}

// AwaitText waits until the client has all the output so far, or ctx ends.
func (o *Outbox) AwaitText(ctx context.Context) {
	o.await(ctx, func() bool { return o.acknowledged >= o.afterText })
}

// AwaitAll waits until the client has every record so far, or ctx ends.
func (o *Outbox) AwaitAll(ctx context.Context) {
	o.await(ctx, func() bool { return o.acknowledged == o.next() })
}

func (o *Outbox) await(ctx context.Context, ready func() bool) {
	o.monitor.Lock()
	defer o.monitor.Unlock()
	o.monitor.await(ctx, ready)
}
