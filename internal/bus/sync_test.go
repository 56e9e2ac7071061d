package bus

import (
	"testing"

	"github.com/sluice-hpc/sluice/internal/identity"
)

func TestEveryWriteIsSynced(t *testing.T) {
	keys, err := identity.LoadOrCreateKeys(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s, err := Start(Options{StoreDir: t.TempDir(), Keys: keys})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if !s.running.Load().JetStreamConfig().SyncAlways {
		t.Error("JetStream acknowledges writes before they are on disk")
	}
}
