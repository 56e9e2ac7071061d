package daemon

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/version"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// measureLog exports the appends of this process, and what its fold knows.
func (p *Process) measureLog(l *link) {
	latency := promauto.With(p.metrics).NewHistogramVec(prometheus.HistogramOpts{
		Name: "sluice_log_append_seconds", Help: "Time until the log answered an append, or was given up on.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 2, 14),
	}, []string{"writer", "result"})
	l.fold.Log().Observe = func(writer events.Writer, took time.Duration, err error) {
		result := "stored"
		if err != nil {
			result = "failed"
		}
		latency.WithLabelValues(string(writer), result).Observe(took.Seconds())
	}
	p.metrics.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		var metrics []prometheus.Metric
		l.fold.Read(func(state *cluster.State, _ time.Time) { metrics = describeState(state, l.head.Load()) })
		for _, metric := range metrics {
			out <- metric
		}
	}))
}

func describeState(state *cluster.State, head uint64) (metrics []prometheus.Metric) {
	family := func(kind prometheus.ValueType, name, help string, labels ...string) func(int64, ...string) {
		description := prometheus.NewDesc(name, help, labels, nil)
		return func(value int64, values ...string) {
			metrics = append(metrics, prometheus.MustNewConstMetric(description, kind, float64(value), values...))
		}
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	head = max(head, state.Seq)
	family(gauge, "sluice_build_info", "The release that this process runs.", "version")(1, version.Sluice())
	family(counter, "sluice_log_frames_total", "The log's last sequence.")(int64(head))
	family(gauge, "sluice_fold_lag_frames", "Frames that this process has yet to fold.")(int64(head - state.Seq))

	jobs := family(gauge, "sluice_jobs", "Jobs in the queue.", "state")
	jobs(state.Counts.Pending, "pending")
	jobs(state.Counts.Running, "running")
	family(counter, "sluice_jobs_submitted_total", "Jobs submitted.")(state.Counts.Submitted)
	family(counter, "sluice_jobs_started_total", "Runs started.")(state.Counts.Started)
	finished := family(counter, "sluice_jobs_finished_total", "Jobs finished.", "outcome")
	finished(state.Counts.Completed, "completed")
	finished(state.Counts.Cancelled, "cancelled")
	finished(state.Counts.Failed, "failed")

	counts := map[api.NodeState]int64{}
	for _, node := range state.ViewNodes() {
		counts[node.State]++
	}
	nodes := family(gauge, "sluice_nodes", "Nodes, by their base state.", "state")
	for _, base := range []api.NodeState{api.NodeIdle, api.NodeMixed, api.NodeAllocated, api.NodeDown, api.NodeUnknown} {
		nodes(counts[base], string(base))
	}
	return metrics
}

// measureRole exports whether this process's instance of a service is the active one.
func (p *Process) measureRole(service string) (active prometheus.Gauge, takeovers prometheus.Counter) {
	labels, factory := prometheus.Labels{"service": service}, promauto.With(p.metrics)
	active = factory.NewGauge(prometheus.GaugeOpts{
		Name: "sluice_service_active", Help: "1 for the active instance, and 0 for a standby.", ConstLabels: labels,
	})
	return active, factory.NewCounter(prometheus.CounterOpts{
		Name: "sluice_service_takeovers_total", Help: "Times that this instance became active.", ConstLabels: labels,
	})
}

// measureHistory exports how far ClickHouse is behind the log, until stop is called.
func (p *Process) measureHistory(l *link) (stored func(seq uint64), stop func()) {
	var last atomic.Uint64
	lag := promauto.With(p.metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "sluice_history_lag_frames", Help: "Frames whose changes are not known to be in ClickHouse.",
	}, func() float64 { return max(0, float64(l.head.Load())-float64(last.Load())) })
	return last.Store, func() { p.metrics.Unregister(lag) }
}
