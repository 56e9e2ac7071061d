package daemon

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/sluice-hpc/sluice/internal/pause"
)

const (
	// ballastBytes is counted as live by the collector, which keeps services with little state from
	// collecting dozens of times a second under load. It is never touched, so it takes no memory itself.
	ballastBytes = 48 << 20

	// Go lets a heap double between collections. Here it may do so up to ampleBytes, and a heap near or past
	// that grows by leastPercent: most of it is then waiting jobs, which make no garbage.
	ampleBytes   = 1400 << 20
	leastPercent = 15

	pacingInterval = 100 * time.Millisecond
)

// paceCollector suits the collector to the size of the heap until ctx ends. GOGC overrides it.
func paceCollector(ctx context.Context) error {
	ballast := make([]byte, ballastBytes)
	defer runtime.KeepAlive(ballast)
	live, set := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, headroomPercent(0)
	for ; ctx.Err() == nil; _ = pause.For(ctx, pacingInterval) {
		metrics.Read(live)
		if percent := headroomPercent(live[0].Value.Uint64()); percent != set && os.Getenv("GOGC") == "" {
			set = percent
			debug.SetGCPercent(percent)
		}
	}
	return nil
}

// headroomPercent is by how much a heap may grow before the next collection.
func headroomPercent(liveBytes uint64) int {
	return max(leastPercent, int(100*ampleBytes/max(liveBytes, ampleBytes/2))-100)
}
