package bus_test

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/identity"
)

// openStore starts a server on dir, with a stream that takes "sluice.test".
func openStore(t *testing.T, dir string) (*bus.Server, jetstream.JetStream, error) {
	t.Helper()
	keys := must(identity.LoadOrCreateKeys(t.TempDir()))
	server, err := bus.Start(bus.Options{StoreDir: dir, Keys: keys, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, nil, err
	}
	t.Cleanup(server.Close)
	conn := must(bus.ConnectLog(busdial.Target{URL: server.URL()}, keys, "test"))
	t.Cleanup(conn.Close)
	js := must(jetstream.New(conn, jetstream.WithDefaultTimeout(time.Second)))
	until(t, func() error {
		_, err := js.CreateOrUpdateStream(t.Context(), jetstream.StreamConfig{Name: "TEST", Subjects: []string{"sluice.test"}})
		return err
	})
	return server, js, nil
}

func until(t *testing.T, attempt func() error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if err := attempt(); err == nil {
			return
		} else if time.Since(began) > patience {
			t.Fatal(err)
		}
	}
}

func TestDamageStopsTheStartAndATornWriteDoesNot(t *testing.T) {
	dir := t.TempDir()
	server, js, err := openStore(t, dir)
	if err != nil {
		t.Fatal(err)
	}
	for range 5 {
		must(js.Publish(t.Context(), "sluice.test", []byte("no headers")))
		must(js.Publish(t.Context(), "sluice.test", []byte("with headers"), jetstream.WithExpectStream("TEST")))
	}
	server.Close()
	path := must(filepath.Glob(filepath.Join(dir, "*/*/streams/TEST/msgs/1.blk")))[0]
	sound := must(os.ReadFile(path))
	startWith := func(block []byte) error {
		if err := os.WriteFile(path, block, 0o600); err != nil {
			t.Fatal(err)
		}
		server, _, err := openStore(t, dir)
		if err == nil {
			server.Close()
		}
		return err
	}

	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	// The last record is left out, because one whose length is damaged does look torn.
	for range 30 {
		damaged, at := slices.Clone(sound), random.IntN(bytes.LastIndex(sound, []byte("no headers")))
		for i := range 8 {
			damaged[at+i] ^= 0xff
		}
		if err := startWith(damaged); !errors.Is(err, bus.ErrDamaged) || !strings.Contains(err.Error(), path) {
			t.Errorf("with damage at byte %d: got %v", at, err)
		}
	}
	for _, tail := range [][]byte{nil, sound[:3], sound[:30], make([]byte, 100)} {
		if err := startWith(slices.Concat(sound, tail)); err != nil {
			t.Errorf("with a tail of %d bytes: %v", len(tail), err)
		}
	}
}

func TestAFullDiskRefusesWritesUntilThereIsSpace(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mount("test", dir, "tmpfs", 0, "size=1m"); err != nil {
		t.Skipf("this test needs the right to mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	server, js, err := openStore(t, dir)
	if err != nil {
		t.Fatal(err)
	}
	var stored uint64
	write := func() error {
		ack, err := js.Publish(t.Context(), "sluice.test", make([]byte, 300<<10))
		if err == nil {
			if ack.Sequence <= stored {
				t.Fatalf("a write got sequence %d, which had been acknowledged before", ack.Sequence)
			}
			stored = ack.Sequence
		}
		return err
	}
	until(t, func() error {
		if err := write(); err == nil || !strings.Contains(err.Error(), "the disk of bus server sluice is full") {
			return errors.Join(errors.New("no clear refusal"), err)
		}
		return nil
	})
	if server.Ready() == nil {
		t.Error("a server with a full disk says that it is ready")
	}
	if err := syscall.Mount("", dir, "", syscall.MS_REMOUNT, "size=64m"); err != nil {
		t.Fatal(err)
	}
	until(t, write)
	until(t, server.Ready)
}
