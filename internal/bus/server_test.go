package bus_test

import (
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const patience = 20 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestStreamsAndConnectionsSurviveARestart(t *testing.T) {
	b := bustest.Start(t)
	nc := b.Log(t)
	js := must(jetstream.New(nc))
	stream := must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOG", Subjects: []string{"log.>"}}))
	must(js.Publish(t.Context(), "log.a", []byte("fact")))

	back := nc.StatusChanged(nats.CONNECTED)
	b.Restart(t)
	select {
	case <-back:
	case <-time.After(patience):
		t.Fatal("the connection did not come back")
	}
	if got := string(must(stream.GetMsg(t.Context(), 1)).Data); got != "fact" {
		t.Errorf("after a restart the stream holds %q", got)
	}
}

func TestDefaults(t *testing.T) {
	b := bustest.Start(t)
	if !strings.HasPrefix(b.URL, "nats://127.0.0.1:") {
		t.Errorf("listening at %s, want loopback", b.URL)
	}
	if got := b.User(t, "alice").MaxPayload(); got != api.MaxMessageBytes {
		t.Errorf("the largest message is %d bytes", got)
	}
}

func TestATakenPortIsReported(t *testing.T) {
	b := bustest.Start(t)
	port := must(strconv.Atoi(must(url.Parse(b.URL)).Port()))
	_, err := bus.Start(bus.Options{Port: port, StoreDir: t.TempDir(), Keys: b.Keys, Logger: slog.New(slog.DiscardHandler)})
	if err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("got %v, want the cause", err)
	}
}

// slowKeys is a callout that is busy at first.
type slowKeys struct {
	*identity.Keys
	once sync.Once
}

func (k *slowKeys) Verify(token string) (identity.Principal, error) {
	k.once.Do(func() { time.Sleep(3 * time.Second) })
	return k.Keys.Verify(token)
}

// NATS would ping after 2 s, and a client that still waits to be let in takes that for an error.
func TestASlowCalloutIsNotOvertakenByAPing(t *testing.T) {
	t.Parallel()
	keys := &slowKeys{Keys: identity.NewKeys()}
	server := must(bus.Start(bus.Options{StoreDir: t.TempDir(), Keys: keys, Logger: slog.New(slog.DiscardHandler)}))
	defer server.Close()
	nc, err := nats.Connect(server.URL(), nats.Token(keys.UserToken("alice", time.Hour)), nats.Timeout(patience))
	if err != nil {
		t.Fatal(err)
	}
	nc.Close()
}

func BenchmarkConnect(b *testing.B) {
	server := bustest.Start(b)
	token := server.Keys.UserToken("alice", time.Hour)
	for b.Loop() {
		must(nats.Connect(server.URL, nats.Token(token))).Close()
	}
}
