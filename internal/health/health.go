// Package health serves a process's /livez, /readyz and /metrics.
package health

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	exchangeTimeout = 10 * time.Second
	// maxScrapes keeps whoever can reach the port from using the process's time.
	maxScrapes = 4
)

// Serve answers on addr until ctx ends, and then returns nil. ready says why the process cannot do
// its work just now. The metrics are those of the Go runtime and the process, that verdict, and any that are given.
func Serve(ctx context.Context, addr string, ready func() error, metrics ...prometheus.Gatherer) error {
	mux := http.NewServeMux()
	mux.Handle("GET /livez", verdict(func() error { return nil }))
	mux.Handle("GET /readyz", verdict(ready))
	mux.Handle("GET /metrics", promhttp.HandlerFor(append(prometheus.Gatherers{prometheus.DefaultGatherer, readyMetric(ready)}, metrics...),
		promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	server := &http.Server{Addr: onLoopbackUnlessNamed(addr), Handler: mux, ReadTimeout: exchangeTimeout, WriteTimeout: exchangeTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve health and metrics: %w", err)
	}
	return nil
}

func readyMetric(ready func() error) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	options := prometheus.GaugeOpts{Name: "sluice_ready", Help: "1 if /readyz would answer 200, and otherwise 0."}
	registry.MustRegister(prometheus.NewGaugeFunc(options, func() float64 {
		if ready() != nil {
			return 0
		}
		return 1
	}))
	return registry
}

// onLoopbackUnlessNamed completes a bare port. ":9100" still means every address, as it does elsewhere.
func onLoopbackUnlessNamed(addr string) string {
	if _, _, err := net.SplitHostPort(addr); err != nil {
		return net.JoinHostPort("127.0.0.1", addr)
	}
	return addr
}

func verdict(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
