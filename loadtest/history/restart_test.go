package history

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/statedir"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/services/archive"
)

const jobsPerFrame = 100

var (
	jobs = flag.Int("jobs", 1_000_000, "how many jobs there are")
	must = logtest.Must
)

// BenchmarkRestart kills a real cluster that has finished many jobs. An operation lasts from
// "sluiced up" until sbatch has been answered. The jobs are either older than MinJobAge, or
// have finished in a burst, so that as many are in memory as ever can be.
func BenchmarkRestart(b *testing.B) {
	b.Run("old", func(b *testing.B) { restart(b, 2) })
	b.Run("recent", func(b *testing.B) { restart(b, 300) })
}

func restart(b *testing.B, minJobAge int) {
	conf := filepath.Join(clustertest.SharedDir(b), "slurm.conf")
	must(b, os.WriteFile(conf, fmt.Appendf(nil, "%s\nMinJobAge=%d\n", clustertest.DefaultConf, minJobAge), 0o644))
	c := clustertest.Start(b, clustertest.Options{ConfPath: conf, ClickHouse: true})
	c.Down()
	writeHistory(b, statedir.Dir(c.Dir))
	c.Up()
	awaitAccounting := func() {
		for deadline := time.Now().Add(20 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
			if out, err := c.Command("sacct", "-nX", "-j", fmt.Sprint(*jobs)).CombinedOutput(); strings.Contains(string(out), "COMPLETED") {
				return
			} else if time.Now().After(deadline) {
				b.Fatalf("sacct: %v: %s", err, out)
			}
		}
	}
	awaitAccounting()
	c.Run("sluice", "sql", "SELECT 1") // It waits for accounting's checkpoint.

	var untilSacct time.Duration
	for b.Loop() {
		b.StopTimer()
		c.Crash()
		b.StartTimer()
		began := time.Now()
		c.Up()
		c.Run("sbatch", "--hold", "--wrap", "true")
		b.Log("answered after", time.Since(began))
		b.StopTimer()
		awaitAccounting()
		untilSacct += time.Since(began)
		b.StartTimer()
	}
	b.ReportMetric(untilSacct.Seconds()/float64(b.N), "s-until-sacct")
	b.ReportMetric(memoryMiB(b, servicesPID(b, c), "VmHWM"), "peak-MiB")
}

// writeHistory fills a stopped cluster's log, with the archive service at work as usual.
func writeHistory(b *testing.B, dir statedir.Dir) {
	keys, err := identity.LoadOrCreateKeys(dir.Keys())
	must(b, err)
	quiet := slog.New(slog.DiscardHandler)
	server, err := bus.Start(bus.Options{StoreDir: dir.Bus(), Keys: keys, Logger: quiet})
	must(b, err)
	defer server.Close()
	conn, err := bus.ConnectLog(busdial.Target{URL: server.URL()}, keys, "history")
	must(b, err)
	defer conn.Close()
	log := logtest.On(b, conn)
	store, err := payloads.Open(b.Context(), conn, 1)
	must(b, err)
	state, err := live.StateAt(b.Context(), log.Log, live.Moment{})
	must(b, err)
	log.At = state.Position
	for writer, last := range state.Writers {
		log.Last[writer] = last.Seq
	}

	ctx, stop := context.WithCancel(b.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	fold := live.New(log.Log)
	running.Go(func() { _ = fold.Run(ctx) })
	running.Go(func() {
		_ = archive.Run(ctx, archive.Options{Log: log.Log, Fold: fold, Payloads: store, Logger: quiet, Ready: func() {}})
	})
	for first := 1; first <= *jobs; first += jobsPerFrame {
		logtest.Lives(uint64(first), jobsPerFrame, log.Write)
		must(b, fold.Reach(ctx, log.At.Seq)) // A real writer waits for its fold too.
	}
}
