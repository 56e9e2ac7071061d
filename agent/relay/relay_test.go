package relay

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// impatient makes a request answer at once.
var impatient = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func text(size int) stepio.Record {
	return stepio.Record{Kind: stepio.KindStdout, Data: make([]byte, size)}
}

func TestOutputArrivesOnceThoughRepliesAreLost(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		var written, got []byte
		for len(written) < 3*windowBytes {
			written = append(append(written, bytes.Repeat([]byte{byte('a' + random.IntN(26))}, random.IntN(1<<random.IntN(20)))...), '\n')
		}
		var outbox Outbox
		pipe := must(PipeFrom(uint32(os.Getuid())))
		source := NewSource(pipe.Ours, Sink{AwaitRoom: outbox.AwaitRoom, Write: func(text []byte) {
			outbox.Add(stepio.Record{Kind: stepio.KindStdout, Data: text})
		}})
		go func() {
			must(pipe.Theirs.Write(written))
			source.Close()
			outbox.Add(stepio.Record{Kind: stepio.KindEnd})
		}()
		for from, ended := uint64(0), false; !ended; {
			reply := must(outbox.Pull(t.Context(), &stepio.PullRequest{From: from, MaxBytes: 1 << (10 + random.IntN(12))}))
			if random.IntN(3) == 0 {
				continue
			}
			for _, record := range reply.Records {
				got, ended, from = append(got, record.Data...), record.Kind == stepio.KindEnd, from+1
			}
		}
		if _ = pipe.Theirs.Close(); !bytes.Equal(got, written) {
			t.Errorf("seed %d: %d bytes were written, and %d different ones arrived", seed, len(written), len(got))
		}
	}
}

func TestOutboxKeepsLittleForFollowers(t *testing.T) {
	var outbox Outbox
	const count, size = 100, 100 << 10
	for range count {
		outbox.Add(text(size))
	}
	follow := &stepio.PullRequest{From: 50, MaxBytes: stepio.MaxPullBytes, Follow: true}
	must(outbox.Pull(impatient, follow))
	if reply := must(outbox.Pull(impatient, &stepio.PullRequest{MaxBytes: 10})); reply.First != 0 || len(reply.Records) > 0 || !reply.More {
		t.Errorf("after a follower's pull, a small one got %d records from %d", len(reply.Records), reply.First)
	}
	outbox.Abandon()
	outbox.AwaitRoom()
	if reply := must(outbox.Pull(impatient, follow)); reply.First != count-historyBytes/size {
		t.Errorf("the history starts at record %d", reply.First)
	}
	if _, err := outbox.Pull(impatient, &stepio.PullRequest{From: count + 1}); !api.HasCode(err, api.CodeBadRequest) {
		t.Errorf("a pull from the future gave %v", err)
	}
}

func TestSourceKeepsLinesWhole(t *testing.T) {
	pipe, texts := must(PipeFrom(uint32(os.Getuid()))), make(chan string, 8)
	NewSource(pipe.Ours, Sink{Write: func(text []byte) { texts <- string(text) }})
	must(pipe.Theirs.WriteString("one\ntw"))
	got := []string{<-texts}
	must(pipe.Theirs.WriteString("o\nthree"))
	got = append(got, <-texts)
	_ = pipe.Theirs.Close()
	if diff := cmp.Diff([]string{"one\n", "two\n", "three"}, append(got, <-texts)); diff != "" {
		t.Error(diff)
	}
}

func TestSourcePassesOnALineWithNoEnd(t *testing.T) {
	pipe, sizes := must(PipeFrom(uint32(os.Getuid()))), make(chan int, 8)
	defer NewSource(pipe.Ours, Sink{Write: func(text []byte) { sizes <- len(text) }}).Close()
	defer pipe.Theirs.Close() //nolint:errcheck // It is a pipe.
	must(pipe.Theirs.Write(make([]byte, 3*stepio.MaxLineBytes)))
	if size := <-sizes; size <= stepio.MaxLineBytes || size > stepio.MaxPullBytes {
		t.Errorf("the first piece has %d bytes", size)
	}
}

func readAll(r *Reader) string {
	pipe := must(PipeTo(uint32(os.Getuid())))
	defer pipe.Theirs.Close() //nolint:errcheck // It was only read.
	go r.ToPipe(pipe.Ours)
	return string(must(io.ReadAll(pipe.Theirs)))
}

func input(serial uint64, data string) *stepio.InputRequest {
	return &stepio.InputRequest{Batch: stepio.Batch{Sender: "a", Serial: serial}, Data: []byte(data)}
}

func TestInputArrivesOnceAndWhereItIsAimed(t *testing.T) {
	inbox := NewInbox()
	first, second := inbox.AddReader(4), inbox.AddReader(5)
	aimed, last := input(2, "only "), input(3, "end")
	aimed.Rank, last.End = new(5), true
	for _, request := range []*stepio.InputRequest{input(1, "all "), input(1, "all "), aimed, input(1, "all "), last} {
		must(inbox.Push(impatient, request))
	}
	if !must(inbox.Push(impatient, input(4, "late"))).Closed {
		t.Error("input is wanted after its end")
	}
	if got := []string{readAll(first), readAll(second)}; !slices.Equal(got, []string{"all end", "all only end"}) {
		t.Errorf("the tasks read %q", got)
	}
}

func TestTaskThatDoesNotReadHoldsUpInputUntilItEnds(t *testing.T) {
	inbox := NewInbox()
	idle := inbox.AddReader(0)
	must(inbox.Push(impatient, input(1, strings.Repeat("x", maxQueuedBytes))))
	late := inbox.AddReader(1)
	next := input(2, "more")
	if next.End = true; !must(inbox.Push(impatient, next)).Full {
		t.Fatal("a full queue took more")
	}
	idle.Close()
	if reply := must(inbox.Push(impatient, next)); reply.Full || readAll(late) != "more" {
		t.Errorf("once the idle task had ended, the reply was %+v", reply)
	}
}

func TestLimitsOnInput(t *testing.T) {
	if _, err := NewInbox().Push(impatient, input(1, strings.Repeat("x", stepio.MaxInputBytes+1))); !api.HasCode(err, api.CodeTooLarge) {
		t.Errorf("too much at once gave %v", err)
	}
	serials := Serials{}
	for i := range stepio.MaxSenders + 1 {
		if err := serials.Note(stepio.Batch{Sender: strconv.Itoa(i), Serial: 1}); (err != nil) != (i == stepio.MaxSenders) {
			t.Fatalf("sender %d got %v", i, err)
		}
	}
}
