package oneproc

import (
	"os"
	"runtime"
	"testing"
	"time"
)

var atStart, afterCollection int

// TestMain looks first, because package testing sets the number of processors itself.
func TestMain(m *testing.M) {
	atStart = runtime.GOMAXPROCS(0)
	runtime.GC()
	for deadline := time.Now().Add(time.Minute); runtime.GOMAXPROCS(0) != all && time.Now().Before(deadline); {
		runtime.Gosched()
	}
	afterCollection = runtime.GOMAXPROCS(0)
	os.Exit(m.Run())
}

func TestTheProcessorsComeBackWithTheFirstCollection(t *testing.T) {
	if atStart != 1 || afterCollection != all {
		t.Errorf("%d processors at the start and %d after a collection, want 1 and %d", atStart, afterCollection, all)
	}
}
