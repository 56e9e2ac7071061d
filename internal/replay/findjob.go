package replay

import (
	"context"
	"fmt"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// startOfJob returns the cursor just before the submission of the filter's job.
func (r *Replayer) startOfJob(ctx context.Context, filter *audit.Filter, head uint64) (cursor, error) {
	ref := filter.Ref
	job, seq, err := r.lastSubmitted(ctx, ref.ID, head)
	if err != nil {
		return cursor{}, err
	}
	if job == nil {
		return cursor{}, api.ErrInvalidJobID
	}
	indices := &taskset.Set{}
	if job.Array != nil {
		if indices, err = taskset.Parse(job.Array.Tasks); err != nil {
			return cursor{}, err
		}
	}
	at := cursor{after: seq - 1, family: job.Job, task: -1}
	rank := ref.ID - job.Job
	switch {
	case rank > 0 && (rank >= uint64(indices.Len()) || ref.Tasks != nil),
		ref.Tasks != nil && ref.Tasks.Intersect(indices).Len() == 0,
		ref.Component != nil && (job.Het == nil || job.Het.Offset > 0 || *ref.Component >= job.Het.Size):
		return cursor{}, api.ErrInvalidJobID
	case filter.Owner != "" && filter.Owner != job.Owner.User:
		return cursor{}, api.ErrAccessDenied.WithDetail("only its owner and administrators may read a job's story")
	case rank > 0:
		at.task = int64(indices.At(int(rank - 1)))
	}
	return at, nil
}

// lastSubmitted finds the submission with the highest id up to the given one, and its frame. Ids
// rise along the log, so it bisects, and reads little even of a long one.
func (r *Replayer) lastSubmitted(ctx context.Context, id, head uint64) (job *events.JobSubmitted, seq uint64, err error) {
	for through := head; seq < through; {
		middle := seq + (through-seq)/2
		batch, batchSeq, err := r.nextSubmissions(ctx, middle, through)
		if err != nil {
			return nil, 0, err
		}
		if len(batch) == 0 || batch[0].Job > id {
			through = middle
			continue
		}
		seq = batchSeq
		for _, submitted := range batch {
			if submitted.Job <= id {
				job = submitted
			}
		}
	}
	return job, seq, nil
}

// nextSubmissions returns those of the first frame in a range that has any.
func (r *Replayer) nextSubmissions(ctx context.Context, after, through uint64) (batch []*events.JobSubmitted, seq uint64, err error) {
	for stored, err := range r.log.Between(ctx, after, through) {
		if err != nil {
			return nil, 0, err
		}
		frame, err := events.Decode(stored.Data)
		if err != nil {
			return nil, 0, fmt.Errorf("frame %d: %w", stored.Seq, err)
		}
		for _, event := range frame.Events {
			if submitted, is := event.(*events.JobSubmitted); is {
				batch = append(batch, submitted)
			}
		}
		if len(batch) > 0 {
			return batch, stored.Seq, nil
		}
	}
	return nil, 0, nil
}
