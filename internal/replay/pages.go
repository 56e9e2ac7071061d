package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// A page ends with the frame that fills pageBytes or uses up pageTime, so that others get their turn.
	pageBytes = 1 << 20
	pageTime  = 500 * time.Millisecond
	// maxPageBytes ends a page within a frame. It leaves room for JSON's escapes.
	maxPageBytes = api.MaxMessageBytes / 4
)

// ErrNotAdmin refuses the log as a whole.
var ErrNotAdmin = &api.Error{Code: api.CodeAccessDenied, Message: "Access/permission denied", Detail: "only administrators may read the log"}

// Asker is who wants to read the log.
type Asker struct {
	User  string
	Admin bool
}

// cursor is how far a listing has come. The client holds it, so any gateway can go on from it. A
// forged one shows nothing more, since each event is checked for its owner.
type cursor struct {
	// after is the last frame that was told in full, and told counts the events told of the next.
	after uint64
	told  int
	// family is the id that the filter's job was submitted under. If the filter names a task by its
	// own id, task is its index; otherwise it is -1.
	family uint64
	task   int64
}

const cursorFormat = "%d.%d.%d.%d"

func (c cursor) String() string { return fmt.Sprintf(cursorFormat, c.after, c.told, c.family, c.task) }

// reader is a state that goes on folding from page to page.
type reader struct {
	state *cluster.State
	chain *events.Chain
}

func newReader(state *cluster.State) *reader { return &reader{state, events.NewChain(state.Position)} }

// Audit returns a page of events.
func (r *Replayer) Audit(ctx context.Context, who Asker, request *api.AuditRequest, present Present) (*api.AuditReply, error) {
	filter, err := newFilter(who, request.Filter)
	if err != nil {
		return nil, err
	}
	leave, err := r.gate.enter(ctx, who.User)
	if err != nil {
		return nil, err
	}
	defer leave()
	at, err := r.start(ctx, filter, request.After, present.Head)
	if err != nil {
		return nil, err
	}
	if filter.Ref != nil {
		if filter.Ref.ID = at.family; at.task >= 0 {
			filter.Ref.Tasks = taskset.Of(uint32(at.task))
		}
	}
	reply := &api.AuditReply{Events: []api.AuditEvent{}, Next: at.String(), AtHead: true}
	if at.after < present.Head.Seq {
		if reply, err = r.page(ctx, filter, at, present.Head.Seq); err != nil {
			return nil, err
		}
	}
	if reply.AtHead && filter.Until != nil && audit.Past(events.Position{Seq: present.Head.Seq + 1, Nanos: present.Now.UnixNano()}, *filter.Until) {
		reply.Next = ""
	}
	return reply, nil
}

func newFilter(who Asker, given api.AuditFilter) (*audit.Filter, error) {
	if !who.Admin && given.Job == "" {
		return nil, ErrNotAdmin
	}
	if err := checkMoments(given.Since, given.Until); err != nil {
		return nil, err
	}
	filter, err := audit.NewFilter(given)
	if err == nil && !who.Admin {
		filter.Owner = who.User
	}
	return filter, err
}

// start finds where a page begins.
func (r *Replayer) start(ctx context.Context, filter *audit.Filter, after string, head events.Position) (at cursor, err error) {
	switch since := filter.Since; {
	case after != "":
		if _, err := fmt.Sscanf(after, cursorFormat, &at.after, &at.told, &at.family, &at.task); err != nil || at.told < 0 {
			return at, api.Errorf(api.CodeBadRequest, `"after" is not the "next" of an earlier reply`)
		}
	case filter.Ref != nil:
		return r.startOfJob(ctx, filter, head.Seq)
	case since == nil || since.Millis == 1:
	case audit.Before(head, *since):
		at.after = head.Seq
	case since.Sequence != 0:
		at.after = since.Sequence - 1
	default:
		state, err := r.log.StateAt(ctx, api.Moment{Millis: since.Millis - 1})
		if err != nil {
			return at, err
		}
		at.after = state.Seq
		r.readers.put(at.after, newReader(state))
	}
	return at, nil
}

func (r *Replayer) readerAt(ctx context.Context, seq uint64) (*reader, error) {
	if seq == 0 {
		return newReader(cluster.New()), nil
	}
	if kept, found := r.readers.take(seq); found {
		return kept, nil
	}
	state, err := r.log.StateAt(ctx, api.Moment{Sequence: seq})
	if err != nil {
		return nil, err
	}
	return newReader(state), nil
}

func (r *Replayer) page(ctx context.Context, filter *audit.Filter, at cursor, head uint64) (*api.AuditReply, error) {
	from, err := r.readerAt(ctx, at.after)
	if err != nil {
		return nil, err
	}
	reply, size, began := &api.AuditReply{Events: []api.AuditEvent{}}, 0, time.Now()
	for stored, err := range r.log.Between(ctx, at.after, head) {
		var entry *events.Entry
		if err == nil {
			entry, err = from.chain.Next(stored)
		}
		if err != nil {
			return nil, err
		}
		told := audit.Tell(from.state, entry, filter)
		for ; at.told < len(told); at.told++ {
			if size > maxPageBytes {
				reply.Next = at.String() // The reader is past this frame, and so of no use to the next page.
				return reply, nil
			}
			reply.Events, size = append(reply.Events, told[at.told]), size+told[at.told].Msgsize()
		}
		if filter.Until != nil && audit.Past(entry.Position, *filter.Until) || filter.Ref != nil && !from.state.Remembers(at.family) {
			return reply, nil
		}
		if at.after, at.told = entry.Seq, 0; size > pageBytes || time.Since(began) > pageTime {
			break
		}
	}
	r.readers.put(at.after, from)
	reply.Next, reply.AtHead = at.String(), at.after == head
	return reply, nil
}
