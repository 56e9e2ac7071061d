package archive

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const segmentBytes = 4 << 10

var must = logtest.Must

// newService has a running fold, and is not running itself.
func newService(t *testing.T, log *logtest.Log) service {
	store, err := payloads.Open(t.Context(), log.Conn, 1)
	must(t, err)
	fold := live.New(log.Log)
	go fold.Run(t.Context()) //nolint:errcheck // It runs until the test ends.
	return service{Options{
		Log: log.Log, Fold: fold, Payloads: store, Logger: slog.New(slog.DiscardHandler), Ready: func() {},
		SegmentBytes: segmentBytes, Interval: 5 * time.Millisecond,
	}}
}

func TestTwoInstancesKeepABusyLogShortAndWhole(t *testing.T) {
	log := logtest.Start(t)
	log.Write(events.Scheduling, logtest.Configured(300))
	ctx, stop := context.WithCancel(t.Context())
	var instances sync.WaitGroup
	for range 2 {
		options := newService(t, log).Options
		instances.Go(func() { _ = Run(ctx, options) })
	}
	const jobs = 150
	for id := uint64(1); id <= jobs; id += 3 {
		logtest.Lives(id, 3, log.Write)
	}
	logtest.Await(t, "a short stream and a snapshot", func() bool {
		snapshots, err := log.Snapshots(ctx)
		return err == nil && len(snapshots) > 0 && !snapshots[0].Unfinished && log.Stream(eventlog.StreamName).CachedInfo().State.Bytes < 3*segmentBytes
	})
	stop()
	instances.Wait()

	fromSnapshot, err := live.StateAt(t.Context(), log.Log, live.Moment{})
	must(t, err)
	fromStart := live.NewFrom(log.Log, 1)
	go fromStart.Run(t.Context()) //nolint:errcheck // It runs until the test ends.
	must(t, fromStart.Sync(t.Context()))
	fromStart.Read(func(state *cluster.State, _ time.Time) {
		if state.Position != log.At || state.Counts != fromSnapshot.Counts || state.Counts.Completed != jobs {
			t.Errorf("a whole replay counts %+v, and one from the snapshot %+v", state.Counts, fromSnapshot.Counts)
		}
	})
}

func TestAScriptExpiresOnceNobodyNeedsIt(t *testing.T) {
	log := logtest.Start(t)
	s, config := newService(t, log), logtest.Configured(1)
	config.Config.Store.Script = true
	log.Write(events.Scheduling, config)
	var scripts []events.PayloadRef
	for id := uint64(1); id <= 4; id++ {
		script, job := payloads.NewHasher(nil, "ann").Script(fmt.Sprint(id)), logtest.Submitted(id)
		refs, err := s.Payloads.Put(t.Context(), []payloads.Payload{script})
		must(t, err)
		job.Script, scripts = refs.Of(script), append(scripts, refs.Of(script))
		if log.Write(events.Submission, job); id != 2 {
			log.Write(events.Scheduling, &events.JobFinished{Job: id, State: api.Cancelled})
		}
	}
	expectStored := func(when, want string) {
		t.Helper()
		must(t, s.Fold.Sync(t.Context()))
		must(t, s.expire(t.Context()))
		var stored string
		for i, script := range scripts {
			if _, err := s.Payloads.Batch(t.Context(), script.Batch); !errors.Is(err, payloads.ErrGone) {
				stored += fmt.Sprint(i + 1)
			}
		}
		if stored != want {
			t.Errorf("%s, the scripts of jobs %s are stored, not %s", when, stored, want)
		}
	}
	logtest.Await(t, "MinJobAge to pass", func() bool {
		log.Write(events.Scheduling)
		state, err := live.StateAt(t.Context(), log.Log, live.Moment{})
		return err == nil && state.Records() == 1
	})
	expectStored("while new jobs may share them", "1234")
	log.Write(events.Submission, &events.PayloadsSealed{Below: scripts[3].Batch})
	expectStored("before accounting has copied them", "1234")
	must(t, s.Payloads.MarkCopied(t.Context(), scripts[3].Batch))
	expectStored("with job 2 pending and job 4's not sealed", "24")
}
