package accounting_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events/samples"
	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

// samplesPerRound is those of a node with 8 GPUs, a job on each, and 4 ports.
const samplesPerRound = 20

func round(firstJob uint64, at time.Time) []byte {
	batch := telemetry.Batch{Time: at.UnixMilli(), Millis: 10_000}
	count := new(at.UnixNano() % 1e9)
	for i := range 8 {
		holder := telemetry.Holder{Job: firstJob + uint64(i), Run: 1, User: "alice", Account: "vision"}
		batch.GPUs = append(batch.GPUs, telemetry.GPUSample{
			Holder: holder, Index: i, UUID: fmt.Sprintf("GPU-%036d", holder.Job), Model: "a100", Millis: batch.Millis, Share: 1,
			Busy: new(0.5), MemBytes: count, Millijoules: count, Milliwatts: count, Celsius: new(int64(60)),
		})
		batch.Jobs = append(batch.Jobs, telemetry.JobSample{Holder: holder, CPUMicros: count, MemBytes: count, Network: &api.Traffic{InBytes: *count}})
	}
	for i := range 4 {
		batch.Ports = append(batch.Ports, telemetry.PortSample{Name: fmt.Sprint("mlx5_", i), Kind: telemetry.InfiniBand, InBytes: count, OutBytes: count})
	}
	data, _ := batch.MarshalMsg(nil)
	return data
}

// agents connects so many, once there is a stream for their samples.
func (s *site) agents(count int) (conns []*nats.Conn) {
	_, err := samples.Open(s.t.Context(), s.bus.Log(s.t))
	s.check(err)
	for i := range count {
		conns = append(conns, s.bus.Agent(s.t, fmt.Sprint("n", i)))
	}
	return conns
}

func (s *site) storedSamples() int {
	text, _ := s.sql("SELECT (SELECT count() FROM gpu_samples) + (SELECT count() FROM job_samples) + (SELECT count() FROM port_samples)")
	count, _ := strconv.Atoi(strings.Trim(text, `["]`)) // None, while there is no answer.
	return count
}

func TestSamplesWaitForClickHouse(t *testing.T) {
	s, options := newSite(t, api.StoreFlags{}), chdbtest.Options(t)
	engine, agent := chdbtest.Start(t, options), s.agents(1)[0]
	s.serve(engine.DSN())
	s.check(agent.Publish(telemetry.Subject("n0"), []byte("not MessagePack")))
	s.check(agent.Publish(telemetry.Subject("n0"), round(1, time.Now())))
	s.await("the first samples", func() bool { return s.storedSamples() == samplesPerRound })

	options.TCPPort, options.HTTPPort = engine.Ports()
	s.check(engine.Close())
	s.check(agent.Publish(telemetry.Subject("n0"), round(1, time.Now())))
	s.check(agent.Flush())
	chdbtest.Start(t, options)
	s.await("the samples of the outage", func() bool { return s.storedSamples() == 2*samplesPerRound })

	const query = "SELECT node, sum(held_seconds), sum(busy_seconds) FROM gpu_hours WHERE job_id = 1 GROUP BY node"
	if got, err := s.sql(query); err != nil || got != `["n0",20,10]` {
		t.Errorf("the hours have %q, %v", got, err)
	}
}

// BenchmarkSamples times batches from agents' connections until ClickHouse has counted them.
func BenchmarkSamples(b *testing.B) {
	const (
		nodes, rounds = 100, 1000
		// window keeps what is on its way within the stream, which would drop the rest.
		window = 250_000
	)
	s := newSite(b, api.StoreFlags{})
	agents := s.agents(nodes)
	s.serve(startEngine(b).DSN())
	sent, stored := 0, 0
	catchUp := func(behind int) {
		for deadline := time.Now().Add(time.Minute); sent-stored > behind; time.Sleep(200 * time.Millisecond) {
			if stored = s.storedSamples(); time.Now().After(deadline) {
				b.Fatalf("%d of %d samples were stored", stored, sent)
			}
		}
	}
	for b.Loop() {
		for range rounds {
			for i, agent := range agents {
				s.check(agent.Publish(telemetry.Subject(fmt.Sprint("n", i)), round(uint64(1+8*i), time.Now())))
			}
			sent += nodes * samplesPerRound
			catchUp(window)
		}
		catchUp(0)
	}
	b.ReportMetric(float64(stored)/b.Elapsed().Seconds(), "samples/s")
}
