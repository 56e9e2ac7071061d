package clickhouse

import (
	"context"
	"errors"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/sluice-hpc/sluice/events/samples"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

const sampleColumns = "time, seconds, node, job_id, restarts, user, account, "

// WriteSamples stores agents' batches. Doing so again with the same token adds nothing.
func (db *DB) WriteSamples(ctx context.Context, batches []samples.Received, token string) error {
	ctx = ch.Context(ctx, ch.WithSettings(ch.Settings{"insert_deduplication_token": token, "deduplicate_blocks_in_dependent_materialized_views": 1}))
	var gpus, jobs, ports [][]any
	for i := range batches {
		b := &batches[i]
		row := func(h *telemetry.Holder, millis int64, values ...any) []any {
			return append([]any{time.UnixMilli(b.Time), float32(millis) / 1000, b.Node, h.Job, uint32(h.Run), h.User, h.Account}, values...)
		}
		for _, g := range b.GPUs {
			gpus = append(gpus, row(&g.Holder, g.Millis, uint16(g.Index), g.UUID, g.Model, float32(g.Share), scaled[float32](g.Busy, 1), g.Idle, g.MemBytes,
				scaled[float64](g.Millijoules, 1e3), scaled[float32](g.Milliwatts, 1e3), g.Celsius, g.Throttling, g.CorrectedErrors, g.UncorrectedErrors, g.XIDs))
		}
		for _, j := range b.Jobs {
			network, fabric := countsOf(j.Network), countsOf(j.Fabric)
			jobs = append(jobs, row(&j.Holder, b.Millis, scaled[float64](j.CPUMicros, 1e6), j.MemBytes,
				network.inBytes, network.outBytes, network.inPackets, network.outPackets, fabric.inBytes, fabric.outBytes))
		}
		for _, p := range b.Ports {
			ports = append(ports, row(&p.Holder, b.Millis, p.Name, p.Kind, p.InBytes, p.OutBytes, p.InPackets, p.OutPackets, p.Errors))
		}
	}
	write := func(table, columns string, rows [][]any) error {
		return insert(ctx, db, table+" ("+sampleColumns+columns+")", rows, func(row []any) []any { return row })
	}
	return errors.Join(
		write("gpu_samples", "gpu, uuid, model, share, busy, idle, mem_bytes, joules, watts, celsius, throttling, ecc_corrected, ecc_uncorrected, xids", gpus),
		write("job_samples", "cpu_seconds, mem_bytes, net_in_bytes, net_out_bytes, net_in_packets, net_out_packets, fabric_in_bytes, fabric_out_bytes", jobs),
		write("port_samples", "port, kind, in_bytes, out_bytes, in_packets, out_packets, errors", ports))
}

func scaled[To float32 | float64, From int64 | float64](value *From, divisor float64) *To {
	if value == nil {
		return nil
	}
	return new(To(float64(*value) / divisor))
}

// counts is traffic as columns, which are all NULL if it was not measured.
type counts struct{ inBytes, outBytes, inPackets, outPackets *int64 }

func countsOf(t *api.Traffic) counts {
	if t == nil {
		return counts{}
	}
	return counts{&t.InBytes, &t.OutBytes, &t.InPackets, &t.OutPackets}
}
