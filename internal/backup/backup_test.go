package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
)

const (
	segmentBytes = 2 << 10
	script       = "#!/bin/sh\necho kept"
)

var must = logtest.Must

// site has the pending job 1, with a script, and the finished jobs 2 to 4.
type site struct {
	*logtest.Log
	store *payloads.Store
}

func newSite(t *testing.T) site {
	s := site{Log: logtest.Start(t)}
	var err error
	s.store, err = payloads.Open(t.Context(), s.Conn, 1)
	must(t, err)
	job, payload := logtest.Submitted(1), payloads.NewHasher(nil, "ann").Script(script)
	refs, err := s.store.Put(t.Context(), []payloads.Payload{payload})
	must(t, err)
	job.Script = refs.Of(payload)
	s.Write(events.Scheduling, logtest.Configured(300))
	s.Write(events.Submission, job)
	logtest.Lives(2, 3, s.Write)
	return s
}

func backUp(t *testing.T, log *eventlog.Log, store *payloads.Store) ([]byte, Summary) {
	t.Helper()
	var file bytes.Buffer
	summary, err := Write(t.Context(), &file, Source{Log: log, Payloads: store})
	must(t, err)
	return file.Bytes(), summary
}

// restore fills a new bus, checks that job 1 is there with its script, and returns the log.
func restore(t *testing.T, file []byte) (*eventlog.Log, *payloads.Store) {
	t.Helper()
	checked, err := Check(t.Context(), bytes.NewReader(file), nil)
	must(t, err)
	conn := bustest.Start(t).Log(t)
	_, err = checked.Restore(t.Context(), Target{Conn: conn, Replicas: 1, SkipIDs: 1000})
	must(t, err)
	log := logtest.On(t, conn).Log
	store, err := payloads.Open(t.Context(), conn, 1)
	must(t, err)
	state, err := live.StateAt(t.Context(), log, live.Moment{})
	must(t, err)
	if got, err := store.Script(t.Context(), state.Job(1).Script); got != script || state.NextJobID() < 1005 {
		t.Errorf("the script is %q (%v), and the next id %d", got, err, state.NextJobID())
	}
	for writer := range state.Writers {
		if _, err := log.Append(t.Context(), writer, 0, nil); !errors.Is(err, eventlog.ErrFenced) {
			t.Errorf("%s has no fence: %v", writer, err)
		}
	}
	return log, store
}

func TestABackupOfALogThatIsWrittenAndTrimmedMeanwhileRestores(t *testing.T) {
	s := newSite(t)
	busy := make(chan struct{})
	go func() {
		defer close(busy)
		for id := uint64(5); id < 100; id += 3 {
			logtest.Lives(id, 3, s.Write)
			s.ArchiveAll(segmentBytes)
		}
	}()
	var files [][]byte
	for done := false; !done; {
		select {
		case <-busy:
			done = true
		default:
		}
		acknowledged, err := s.Head(t.Context())
		must(t, err)
		file, summary := backUp(t, s.Log.Log, s.store)
		if _, err := Check(t.Context(), bytes.NewReader(file), nil); err != nil || summary.Frames < acknowledged {
			t.Errorf("a backup has %d of %d frames: %v", summary.Frames, acknowledged, err)
		}
		files = append(files, file)
	}
	// A restored cluster can be backed up in its turn, and still has the first one's history.
	log, store := restore(t, files[len(files)-1])
	second, _ := backUp(t, log, store)
	log, _ = restore(t, second)
	if state, err := live.StateAt(t.Context(), log, live.Moment{Seq: s.At.Seq}); err != nil || state.Position != s.At {
		t.Errorf("the history has changed: %v", err)
	}
}

func TestAStoredBackupRestores(t *testing.T) {
	s := newSite(t)
	fresh, _ := backUp(t, s.Log.Log, s.store)
	restore(t, golden.Bytes(t, "backup-1.bin", fresh))
}

func TestEveryCutAndEveryAlteredByteIsNoticed(t *testing.T) {
	s := newSite(t)
	file, _ := backUp(t, s.Log.Log, s.store)
	check := func(data []byte) error {
		_, err := Check(t.Context(), bytes.NewReader(data), nil)
		return err
	}
	for i := range file {
		altered := slices.Clone(file)
		altered[i] ^= 0x40
		if check(file[:i]) == nil || check(altered) == nil {
			t.Errorf("damage at byte %d of %d passes", i, len(file))
		}
	}
	if check(append(slices.Clone(file), 0)) == nil {
		t.Error("a stray byte passes")
	}
	if err := check(bytes.Replace(file, []byte(magic+"1"), []byte(magic+"2"), 1)); !errors.Is(err, events.ErrNewerFormat) {
		t.Errorf("a newer format gives %v", err)
	}
}

func TestABackupNamesWhatTheClusterHasLost(t *testing.T) {
	s := newSite(t)
	must(t, s.store.Expire(t.Context(), 9, nil))
	if _, summary := backUp(t, s.Log.Log, s.store); fmt.Sprint(summary.Scriptless) != "[1]" {
		t.Errorf("the jobs without a script are %v", summary.Scriptless)
	}

	logtest.Lives(5, 20, s.Write)
	s.ArchiveAll(segmentBytes)
	state, err := live.StateAt(t.Context(), s.Log.Log, live.Moment{})
	must(t, err)
	must(t, live.Save(t.Context(), s.Log.Log, state, segmentBytes)) // The services would never read the segment again.
	s.Damage(eventlog.ArchiveStream, s.Subjects(eventlog.ArchiveStream)[0], logtest.Harms["altered"])
	if _, err := Write(t.Context(), io.Discard, Source{Log: s.Log.Log, Payloads: s.store}); !errors.Is(err, eventlog.ErrDamaged) {
		t.Errorf("with a damaged archive: %v", err)
	}
}

// interrupter calls a function when a restore goes back to read the file again.
type interrupter struct {
	io.ReadSeeker
	interrupt func()
}

func (i interrupter) Seek(offset int64, whence int) (int64, error) {
	i.interrupt()
	return i.ReadSeeker.Seek(offset, whence)
}

func TestARestoreThatIsCutShortStopsServicesUntilItIsRepeated(t *testing.T) {
	s := newSite(t)
	file, _ := backUp(t, s.Log.Log, s.store)
	into := Target{Conn: bustest.Start(t).Log(t), Replicas: 1}
	ctx, cancel := context.WithCancel(t.Context())
	attempt := func(ctx context.Context) error {
		checked, err := Check(ctx, interrupter{bytes.NewReader(file), cancel}, nil)
		must(t, err)
		_, err = checked.Restore(ctx, into)
		return err
	}
	if err := attempt(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("the first attempt: %v", err)
	}
	if _, err := eventlog.Open(t.Context(), into.Conn, 1); err == nil || !strings.Contains(err.Error(), `run "sluiced restore" again`) {
		t.Errorf("opening half a log: %v", err)
	}
	must(t, attempt(t.Context()))
	if err := attempt(t.Context()); err == nil || !strings.Contains(err.Error(), "has a log already") {
		t.Errorf("a restore over a whole log: %v", err)
	}
}
