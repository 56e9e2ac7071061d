package payloads

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestPayloadsShareBatchesAndOutliveTheBus(t *testing.T) {
	bus, hasher := bustest.Start(t), NewHasher([]byte("secret"), "ann")
	store, err := Open(t.Context(), bus.Log(t), 1)
	if err != nil {
		t.Fatal(err)
	}
	env := []string{"A=two\nlines", "B="}
	small, large := hasher.Script("#!/bin/sh"), hasher.Script(strings.Repeat("x", api.MaxScriptBytes))
	refs, err := store.Put(t.Context(), []Payload{small, hasher.Env(env), small, hasher.Env(nil), large})
	if err != nil {
		t.Fatal(err)
	}
	again, err := store.Put(t.Context(), []Payload{small})
	if err != nil || again.Of(small) != refs.Of(small) || refs.Of(hasher.Env(env)).Batch != 1 || refs.Of(large).Batch != 2 {
		t.Errorf("stored as %v, then %v, %v", refs, again, err)
	}

	bus.Restart(t)
	if store, err = Open(t.Context(), bus.Log(t), 1); err != nil {
		t.Fatal(err)
	}
	if got, err := store.Env(t.Context(), refs.Of(hasher.Env(env))); err != nil || !reflect.DeepEqual(got, env) {
		t.Errorf("environment = %q, %v", got, err)
	}
	if got, err := store.Script(t.Context(), refs.Of(large)); err != nil || got != large.Content {
		t.Errorf("the large script has %d bytes, %v", len(got), err)
	}
	if _, err := store.Script(t.Context(), events.PayloadRef{Batch: 9, Hash: small.Hash}); !errors.Is(err, ErrGone) {
		t.Errorf("a missing batch gives %v", err)
	}
}

func TestAHashSaysNothingAboutAnotherUsersScript(t *testing.T) {
	if NewHasher([]byte("secret"), "ann").Script("same").Hash == NewHasher([]byte("secret"), "bob").Script("same").Hash {
		t.Error("two users' scripts have one hash")
	}
}

func TestAStoredBatchOpens(t *testing.T) {
	stored := golden.Bytes(t, "payloads-1.msgpack", encodeBatch([]Payload{{"s", "#!/bin/sh\n"}, {"e", "A=1\x00B=2"}}))
	if got, err := decodeBatch(stored); err != nil || !reflect.DeepEqual(got, batch{"s": "#!/bin/sh\n", "e": "A=1\x00B=2"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
