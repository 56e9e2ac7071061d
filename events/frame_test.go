package events

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/golden"
)

// TestEveryKindReadsAsItWasStored fills every field of every kind of event.
func TestEveryKindReadsAsItWasStored(t *testing.T) {
	for _, kind := range Kinds() {
		t.Run(kind, func(t *testing.T) {
			event := makers()[kind]()
			golden.Fill(event)
			if started, ok := event.(*VersionStarted); ok {
				started.Version = 1
			}
			var builder Builder
			builder.Add(event)
			header := Header{Writer: Scheduling, Term: 2, Instance: "host/a", Serial: 3, Seen: 4, SeenHash: Hash{5}}
			data := builder.Encode(header)
			if frame, err := Decode(data); err != nil || !reflect.DeepEqual(frame, &Frame{header, []Event{event}}) {
				t.Fatalf("read back %+v, %v", frame, err)
			}

			// Whatever the first stored frame of this kind holds must survive reading and writing.
			stored := golden.Bytes(t, "frame-1/"+kind+".msgpack", data)
			frame, err := Decode(stored)
			if err != nil {
				t.Fatal(err)
			}
			builder = Builder{}
			builder.Add(frame.Events...)
			golden.NothingLost(t, stored, builder.Encode(frame.Header))
		})
	}
}

func frameOf(seen Position, job uint64) []byte {
	var builder Builder
	builder.Add(&JobReleased{Job: job})
	return builder.Encode(Header{Writer: Scheduling, Seen: seen.Seq, SeenHash: seen.Hash})
}

func TestWhatALaterReleaseWroteIsNamed(t *testing.T) {
	newerFormat := frameOf(Position{}, 1)
	newerFormat[1] = Format + 1
	newerKind := bytes.Replace(frameOf(Position{}, 1), []byte("job_released"), []byte("job_reloaded"), 1)
	var newerVersion Builder
	newerVersion.Add(&VersionStarted{Version: Version + 1})
	for _, data := range [][]byte{newerFormat, newerKind, newerVersion.Encode(Header{})} {
		if _, err := Decode(data); !errors.Is(err, ErrNewerFormat) {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheChainNoticesTampering(t *testing.T) {
	var log []Stored
	for chain := NewChain(Position{}); len(log) < 4; {
		next := Stored{Seq: uint64(len(log) + 1), Nanos: int64(10 - len(log)), Data: frameOf(chain.Position(), uint64(len(log)))}
		if entry, err := chain.Next(next); err != nil || entry.Nanos != 10 {
			t.Fatalf("log time must not run backwards: %+v, %v", entry, err)
		}
		log = append(log, next)
	}
	for want, tamper := range map[string]func([]Stored) []Stored{
		"frame 2 is missing":      func(l []Stored) []Stored { return slices.Delete(l, 1, 2) },
		"up to frame 1 is not":    func(l []Stored) []Stored { l[0].Data = frameOf(Position{}, 99); return l },
		"up to frame 2 is not":    func(l []Stored) []Stored { l[1].Nanos++; return l },
		"frame 2 is out of order": func(l []Stored) []Stored { l[1].Data, l[2].Data = l[2].Data, l[1].Data; return l },
		"frame 4: not a frame":    func(l []Stored) []Stored { l[3].Data = l[3].Data[:20]; return l },
	} {
		var err error
		chain := NewChain(Position{})
		for _, stored := range tamper(slices.Clone(log)) {
			if _, err = chain.Next(stored); err != nil {
				break
			}
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for kind := range makers() {
		if data, err := os.ReadFile(golden.Path("frame-1/" + kind + ".msgpack")); err == nil {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := Decode(data)
		if err != nil {
			return
		}
		var builder Builder
		builder.Add(frame.Events...)
		if _, err := Decode(builder.Encode(frame.Header)); err != nil {
			t.Fatalf("a frame that was read cannot be written: %v", err)
		}
	})
}

func TestADecoderCarriesNothingFromOneFrameToTheNext(t *testing.T) {
	var decoder Decoder
	read := func(event *JobSubmitted) JobSubmitted {
		var builder Builder
		builder.Add(event)
		frame, err := decoder.Decode(builder.Encode(Header{}))
		if err != nil {
			t.Fatal(err)
		}
		return *frame.Events[0].(*JobSubmitted)
	}
	full, bare := new(JobSubmitted), &JobSubmitted{Job: 2}
	golden.Fill(full)
	bare.Spec.Partitions = []string{"other"}
	if first, second := read(full), read(bare); !reflect.DeepEqual(&first, full) || !reflect.DeepEqual(&second, bare) {
		t.Errorf("read %+v\nand then %+v", first, second)
	}
}
