package audit_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/internal/audit/audittest"
	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

var submit, allocate, finish = audittest.Submit, audittest.Allocate, audittest.Finish

// verify checks an export, against a head hash if one is given.
func verify(export []byte, head string) error {
	verifier := audit.NewVerifier()
	anchor, _ := audit.ParseAnchor(head)
	records, err := audit.NewExportReader(bytes.NewReader(export))
	for err == nil {
		var stored events.Stored
		if stored, err = records.Next(); err == nil {
			_, err = verifier.Next(stored)
		}
		if err == nil && anchor != nil {
			err = anchor.Pass(verifier.Position())
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case anchor != nil:
		return anchor.Met(verifier.Position())
	}
	return nil
}

func expect(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.HasPrefix(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func fourFrames(user string) *audittest.Log {
	return new(audittest.Log).Add().Add(submit(1, user)).Add(&events.JobReleased{Job: 1}).Add(finish(1))
}

// records cuts an export into its magic, its frames' records and its closing record.
func records(t *testing.T, export []byte) (parts [][]byte) {
	t.Helper()
	reader, err := audit.NewExportReader(bytes.NewReader(export))
	var at int64
	for ; err == nil; _, err = reader.Next() {
		parts, at = append(parts, export[at:reader.Mark.Offset]), reader.Mark.Offset
	}
	return append(parts, export[at:])
}

func TestAnyChangedByteNamesItsFrame(t *testing.T) {
	export := audittest.Export(t, fourFrames("ann").Frames)
	for frame, record := range records(t, export) {
		for i := range record {
			record[i] ^= 1
			err := verify(export, "")
			record[i] ^= 1
			if problem, _ := errors.AsType[*audit.Problem](err); err == nil || frame > 0 && (problem == nil || problem.Seq != uint64(frame)) {
				t.Errorf("byte %d of record %d: got %v", i, frame, err)
			}
		}
	}
}

func TestAnExportThatIsCutAnywhereFails(t *testing.T) {
	export := audittest.Export(t, fourFrames("ann").Frames)
	for size := range export {
		if verify(export[:size], "") == nil {
			t.Errorf("%d of %d bytes passed", size, len(export))
		}
	}
}

func TestMovedRecordsAreNamed(t *testing.T) {
	parts := records(t, audittest.Export(t, fourFrames("ann").Frames))
	for want, order := range map[string][]int{
		"":                   {0, 1, 2, 3, 4, 5},
		"frame 1 is missing": {0, 2, 3, 4, 5},
		"frame 3 is missing": {0, 1, 2, 4, 5},
		"frame 4 is missing": {0, 1, 2, 3, 5},
		"frame 2 is out of order: it comes after frame 3": {0, 1, 3, 2, 4, 5},
		"frame 3 is out of order: frame 2 comes again":    {0, 1, 2, 2, 3, 4, 5},
		"frame 5 may have been added":                     {0, 1, 2, 3, 4, 5, 4},
	} {
		var export []byte
		for _, i := range order {
			export = append(export, parts[i]...)
		}
		expect(t, verify(export, ""), want)
	}
}

// A forger can mend the export's own hashes. Those that the writers put in later frames remain.
func TestAForgeryWithMendedHashesIsNamed(t *testing.T) {
	for want, forge := range map[string]func([]events.Stored) []events.Stored{
		"frame 2 was altered":     func(l []events.Stored) []events.Stored { l[1] = fourFrames("bob").Frames[1]; return l },
		"frame 3 was altered":     func(l []events.Stored) []events.Stored { l[2].Nanos++; return l },
		"frame 2 is missing":      func(l []events.Stored) []events.Stored { return slices.Delete(l, 1, 2) },
		"frame 2 is out of order": func(l []events.Stored) []events.Stored { l[1].Data, l[2].Data = l[2].Data, l[1].Data; return l },
	} {
		expect(t, verify(audittest.Export(t, forge(fourFrames("ann").Frames)), ""), want)
	}
}

func TestOnlyAHeadHashCatchesALogMadeAnew(t *testing.T) {
	genuine := fourFrames("ann")
	hash := genuine.Head.Hash.String()
	remade, cut := audittest.Export(t, fourFrames("bob").Frames), audittest.Export(t, genuine.Frames[:3])
	grown := audittest.Export(t, genuine.Add().Frames)
	expect(t, verify(remade, ""), "")
	expect(t, verify(grown, hash), "")
	expect(t, verify(grown, "4:"+strings.ToUpper(hash)+"\r\n"), "")
	expect(t, verify(grown, "3:"+hash), "frame 3 or an earlier one was altered")
	expect(t, verify(remade, hash), "no frame from 1 to 4 has the head hash")
	expect(t, verify(remade, "4:"+hash), "frame 4 or an earlier one was altered")
	expect(t, verify(cut, "4:"+hash), "frame 4 is missing")
}

func TestInvariants(t *testing.T) {
	licensed := func(id uint64) events.Event {
		job := submit(id, "ann")
		job.Spec.Licenses = []api.License{{Name: "solver", Count: 1}}
		return job
	}
	array := submit(3, "ann")
	array.Array = &api.ArraySpec{Tasks: "1-3"}
	greedy := allocate(2, "n1", 1)
	greedy.Shares[0].Mem = 1000
	run := nodeapi.RunID{Job: 1}
	started, step := &events.RunStarted{Run: run}, &events.StepCreated{Step: run.ForStep(0)}
	// Frame 2 has submitted jobs 1 and 2, and frame 3 has given job 1 three CPUs of n1.
	for _, c := range []struct {
		frames []events.Event
		want   string
	}{
		{[]events.Event{allocate(1, "n2", 1)}, "job 1 is allocated twice: it has held nodes since frame 3"},
		{[]events.Event{allocate(2, "n1", 2)}, `job 2 overcommits node "n1": jobs hold 5 CPUs of 4`},
		{[]events.Event{greedy}, `job 2 overcommits node "n1": jobs hold 1001 MiB of 1000`},
		{[]events.Event{licensed(3), licensed(4), allocate(3, "n2", 1), allocate(4, "n2", 1)}, `job 4 overcommits licence "solver"`},
		{[]events.Event{allocate(2, "n9", 1)}, "job 2 is allocated the unknown node"},
		{[]events.Event{finish(1), finish(1)}, "job 1 ends twice: it had ended in frame 4"},
		{[]events.Event{finish(1), allocate(1, "n1", 1)}, "job 1 is allocated after it ended"},
		{[]events.Event{&events.JobFinished{Job: 1, State: api.Running}}, "job 1 ends as RUNNING, which is no end"},
		{[]events.Event{started, started}, "job 1 starts run 0 twice"},
		{[]events.Event{step, step}, "job 1 reuses step number 0"},
		{[]events.Event{&events.RunStarted{Run: nodeapi.RunID{Job: 2}}}, "job 2 has a report on run 0, which was never given nodes"},
		{[]events.Event{finish(7)}, "job 7 was never submitted"},
		{[]events.Event{array, submit(5, "ann")}, "job id 5 is reused"},
		{[]events.Event{array, allocate(3, "n2", 1)}, "job 3 gets one allocation for 3 tasks"},

		{[]events.Event{finish(1), allocate(2, "n1", 4)}, ""},
		{[]events.Event{started, finish(1), &events.RunEnded{Run: run}, &events.JobRequeued{Job: 1}, allocate(1, "n1", 4), finish(1)}, ""},
		{[]events.Event{&events.JobSuspended{Job: 1}, allocate(2, "n1", 4), &events.JobResumed{Job: 1}}, ""},
		{[]events.Event{array, &events.ArraySplit{Job: 3, Tasks: "1"}, allocate(4, "n2", 1), finish(4), finish(3)}, ""},
	} {
		log := audittest.New(t).Add(submit(1, "ann"), submit(2, "bob")).Add(allocate(1, "n1", 3))
		for _, event := range c.frames {
			log.Add(event)
		}
		if c.want != "" {
			c.want = fmt.Sprintf("frame %d breaks an invariant: %s", log.Head.Seq, c.want)
		}
		expect(t, verify(audittest.Export(t, log.Frames), ""), c.want)
	}
}

func TestFences(t *testing.T) {
	for want, change := range map[string]func(*events.Header){
		`"scheduling" wrote in term 0 after term 1`:              func(h *events.Header) { h.Term = 0 },
		`term 1 of "scheduling" has two instances`:               func(h *events.Header) { h.Instance = "b" },
		`"scheduling" wrote its frame number 1 after number 1`:   func(h *events.Header) { h.Serial = 1 },
		`"scheduling" decided without having read its own frame`: func(h *events.Header) { h.Seen, h.SeenHash = 0, events.Hash{} },
	} {
		log := new(audittest.Log).Add().AddAs(change, submit(1, "ann"))
		expect(t, verify(audittest.Export(t, log.Frames), ""), "frame 2 breaks the fence: "+want)
	}
}

func TestAStoredExportReadsAndIsWrittenTheSame(t *testing.T) {
	stored := golden.Bytes(t, "export-1.bin", audittest.Export(t, fourFrames("ann").Frames))
	expect(t, verify(stored, ""), "")
	var frames []events.Stored
	for reader, err := audit.NewExportReader(bytes.NewReader(stored)); err == nil; {
		var frame events.Stored
		if frame, err = reader.Next(); err == nil {
			frames = append(frames, frame)
		}
	}
	if len(frames) != 4 || !bytes.Equal(audittest.Export(t, frames), stored) {
		t.Errorf("its %d frames are written differently now", len(frames))
	}
	if err := verify(bytes.Replace(stored, []byte("export 1"), []byte("export 2"), 1), ""); !errors.Is(err, events.ErrNewerFormat) {
		t.Errorf("a later version: got %v", err)
	}
}

func FuzzVerify(f *testing.F) {
	for _, frame := range audittest.New(f).Add(submit(1, "ann"), allocate(1, "n1", 1), finish(1)).Frames {
		f.Add(frame.Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := audit.NewVerifier().Next(events.Stored{Seq: 1, Data: data})
		if err != nil && !strings.HasPrefix(err.Error(), "frame ") {
			t.Errorf("no frame is named: %v", err)
		}
	})
}
