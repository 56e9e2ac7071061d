package main

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/identity"
)

// The metrics that are read, with their labels.
const (
	cpuSeconds    = "process_cpu_seconds_total"
	residentBytes = "process_resident_memory_bytes"
	descriptors   = "process_open_fds"
	goroutines    = "go_goroutines"
	jobsCompleted = `sluice_jobs_finished_total{outcome="completed"}`
	nodesDown     = `sluice_nodes{state="DOWN"}`
)

const mebibyte = 1 << 20

// reading is the services' metrics at one moment.
type reading struct {
	at     time.Time
	values map[string]float64
}

func (c *cluster) read(ctx context.Context) (reading, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.http+"/metrics", nil)
	if err != nil {
		return reading{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reading{}, err
	}
	defer func() { _ = response.Body.Close() }()
	r := reading{at: time.Now(), values: map[string]float64{}}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		name, text, _ := strings.Cut(lines.Text(), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			r.values[name] = value
		}
	}
	// A metric that was renamed must not pass for a zero.
	for _, name := range []string{cpuSeconds, residentBytes, descriptors, goroutines, jobsCompleted, nodesDown} {
		if _, found := r.values[name]; !found {
			return r, fmt.Errorf("sluiced has no metric %s", name)
		}
	}
	return r, lines.Err()
}

// since is how much a counter has grown.
func (r reading) since(earlier reading, name string) float64 {
	return r.values[name] - earlier.values[name]
}

// rateSince is the jobs completed a second.
func (r reading) rateSince(earlier reading) float64 {
	return r.since(earlier, jobsCompleted) / r.at.Sub(earlier.at).Seconds()
}

// streamBytes returns the size of each stream.
func (c *cluster) streamBytes(ctx context.Context, keys *identity.Keys) (map[string]float64, error) {
	conn, err := bus.ConnectLog(busdial.Target{URL: c.url}, keys, "fleet")
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	sizes, streams := map[string]float64{}, js.ListStreams(ctx)
	for stream := range streams.Info() {
		sizes[stream.Config.Name] = float64(stream.State.Bytes)
	}
	return sizes, streams.Err()
}

// ownCPU is the time that the agents and the submitter have taken from the machine.
func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
