package clickhouse

import (
	"context"
	"errors"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestTheBlocksOfAnInsertMakeOnePart(t *testing.T) {
	db, err := Open(t.Context(), chdbtest.Start(t, chdbtest.Options(t)).DSN())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close() //nolint:errcheck // The test is over.
	attempts := make([]*Attempt, 2*blockRows+1)
	for i := range attempts {
		attempts[i] = &Attempt{Record: api.Record{Job: api.Job{JobID: uint64(i + 1)}}}
	}
	var jobs, parts uint64
	if err = db.WriteJobs(t.Context(), attempts); err == nil {
		err = db.conn.QueryRow(t.Context(), "SELECT uniqExact(job_id), uniqExact(_part) FROM job_rows").Scan(&jobs, &parts)
	}
	if err != nil || int(jobs) != len(attempts) || parts != 1 {
		t.Errorf("%d jobs are in %d parts: %v", jobs, parts, err)
	}
}

// stuckBatch is one whose server has stopped reading.
type stuckBatch struct {
	driver.Batch
	unstuck, aborted chan struct{}
}

func (b stuckBatch) Flush() error { <-b.unstuck; return nil }
func (b stuckBatch) Abort() error { close(b.aborted); return nil }

func TestASilentServerDoesNotHoldAnInsertPastItsTime(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	batch := stuckBatch{unstuck: make(chan struct{}), aborted: make(chan struct{})}
	if err := sendBlock(ctx, batch); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	close(batch.unstuck)
	<-batch.aborted
}
