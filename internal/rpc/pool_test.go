package rpc

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// bench is a pool whose requests run until the test lets them end.
type bench struct {
	*Pool
	end chan struct{}

	mu      sync.Mutex
	started []string
}

func onBench(t *testing.T, workers, share int, test func(*testing.T, *bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{Pool: NewPool(workers, share), end: make(chan struct{})}
		test(t, b)
		close(b.end)
		if synctest.Wait(); len(b.lines)+len(b.turns)+b.running+b.bytes != 0 {
			t.Errorf("an idle pool keeps %+v", b.Pool)
		}
	})
}

func (b *bench) send(caller string, count int, body []byte) (taken int, refusal error) {
	for i := range count {
		call := &Call{Caller: caller, body: body}
		call.answered.Store(true) // There is no bus to answer on.
		err := b.add(call, func(*Call) {
			b.mu.Lock()
			b.started = append(b.started, fmt.Sprint(caller, i))
			b.mu.Unlock()
			<-b.end
		})
		if err != nil {
			return i, err
		}
		synctest.Wait()
	}
	return count, nil
}

func (b *bench) expect(t *testing.T, endings int, want ...string) {
	t.Helper()
	for range endings {
		b.end <- struct{}{}
		synctest.Wait()
	}
	if !slices.Equal(b.started, want) {
		t.Errorf("started %v, want %v", b.started, want)
	}
}

func TestCallersTakeTurns(t *testing.T) {
	onBench(t, 1, 1, func(t *testing.T, b *bench) {
		_, _ = b.send("flood", 100, nil)
		_, _ = b.send("ann", 2, nil)
		_, _ = b.send("bob", 1, nil)
		b.expect(t, 6, "flood0", "ann0", "bob0", "flood1", "ann1", "flood2", "flood3")
	})
}

func TestAFloodLeavesWorkersForOthers(t *testing.T) {
	onBench(t, 4, 2, func(t *testing.T, b *bench) {
		_, _ = b.send("flood", 100, nil)
		_, _ = b.send("ann", 1, nil)
		b.expect(t, 0, "flood0", "flood1", "ann0")
	})
}

func TestWhatWaitsIsBounded(t *testing.T) {
	largest := make([]byte, api.MaxMessageBytes)
	onBench(t, 1, 1, func(t *testing.T, b *bench) {
		if taken, err := b.send("tiny", 2*maxCallerRequests, nil); taken != 1+maxCallerRequests || !errors.Is(err, errCallerFull) {
			t.Errorf("took %d tiny requests: %v", taken, err)
		}
		for i := range maxPoolBytes / maxCallerBytes {
			if taken, err := b.send(fmt.Sprint("large", i), 9, largest); taken != maxCallerBytes/len(largest) || !errors.Is(err, errCallerFull) {
				t.Errorf("took %d large requests: %v", taken, err)
			}
		}
		if taken, err := b.send("ann", 9, largest); taken != 1 || !errors.Is(err, errPoolFull) {
			t.Errorf("a full pool took %d requests of a newcomer: %v", taken, err)
		}
	})
}

func TestAStaleBacklogIsNotWorkedOn(t *testing.T) {
	onBench(t, 1, 1, func(t *testing.T, b *bench) {
		_, _ = b.send("flood", 100, nil)
		time.Sleep(maxWait + time.Second)
		_, _ = b.send("ann", 2, nil)
		b.expect(t, 3, "flood0", "ann0", "ann1")
	})
}
