package live_test

import (
	"sync"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
)

func TestBarriersAreSharedAndLieAfterTheCall(t *testing.T) {
	const processes, callers = 2, 50
	b := bustest.Start(t)
	var log *eventlog.Log
	var all sync.WaitGroup
	for range processes {
		var err error
		if log, err = eventlog.Open(t.Context(), b.Log(t), 1); err != nil {
			t.Fatal(err)
		}
		fold := live.New(log)
		go func() { _ = fold.Run(t.Context()) }()
		for range callers {
			all.Go(func() {
				before, _ := fold.Log().Head(t.Context()) // A failure gives 0, which asks for less.
				err := fold.Barrier(t.Context())
				fold.Read(func(state *cluster.State, _ time.Time) {
					if err != nil || state.Seq <= before {
						t.Errorf("the head was %d, and a barrier led to %d: %v", before, state.Seq, err)
					}
				})
			})
		}
	}
	all.Wait()
	if head, err := log.Head(t.Context()); err != nil || head >= callers {
		t.Errorf("%d callers appended %d frames: %v", processes*callers, head, err)
	}
}
