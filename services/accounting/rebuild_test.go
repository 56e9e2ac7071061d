package accounting_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/services/accounting"
)

func TestARebuildMendsTheTablesWhileTheServiceRuns(t *testing.T) {
	s, engine := newSite(t, api.StoreFlags{}), startEngine(t)
	s.serve(engine.DSN())
	db := s.connect(engine.DSN())
	answers := func() []any {
		records, err := s.history(api.HistoryRequest{Duplicates: true, Steps: true})
		s.check(err)
		rows, err := s.sql("SELECT job_id, restarts, state, end_time FROM steps ORDER BY ALL")
		s.check(err)
		return []any{records, rows}
	}
	rebuild := func() error {
		_, err := accounting.Rebuild(t.Context(), s.log, engine.DSN(), nil)
		return err
	}
	s.workload()
	want := answers()
	for _, harm := range []string{"TRUNCATE TABLE job_rows", "DROP TABLE step_rows SYNC", "INSERT INTO job_rows (job_id, lead_id) VALUES (77, 77)"} {
		s.check(db.Exec(t.Context(), harm))
		s.check(rebuild())
		if diff := cmp.Diff(want, answers()); diff != "" {
			t.Errorf("after %s: %s", harm, diff)
		}
	}

	// Each query makes the service write, to whichever tables are in place at that moment.
	rebuilt, id := make(chan error, 1), uint64(10)
	go func() { rebuilt <- rebuild() }()
	for ; len(rebuilt) == 0; id++ {
		s.append(slices.Concat(started(id-1, 0), completed(id-1, 0))...)
		s.append(submitted(id))
		answers()
	}
	s.check(<-rebuilt)
	if rows, err := s.sql("SELECT count() FROM jobs WHERE job_id >= 10"); err != nil || rows != fmt.Sprintf("[%d]", id-10) {
		t.Errorf("of %d jobs that came during a rebuild, %q are there (%v)", id-10, rows, err)
	}

	want = answers()
	js, err := jetstream.New(s.bus.Log(t))
	s.check(err)
	stream, err := js.Stream(t.Context(), eventlog.StreamName)
	s.check(err)
	s.check(stream.Purge(t.Context(), jetstream.WithPurgeSequence(3)))
	if err := rebuild(); !errors.Is(err, eventlog.ErrDamaged) {
		t.Errorf("a log with a gap gives %v", err)
	}
	if diff := cmp.Diff(want, answers()); diff != "" {
		t.Errorf("a rebuild that failed changed the answers: %s", diff)
	}
}
