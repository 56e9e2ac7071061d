package health

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestReadinessSaysWhatIsMissing(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := taken.Addr().String()
	if err := Serve(t.Context(), address, nil); err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("on a taken port: %v", err)
	}
	_ = taken.Close()

	var ready atomic.Bool
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() {
		served <- Serve(ctx, address, func() error {
			if ready.Load() {
				return nil
			}
			return errors.New("no quorum")
		})
	}()
	probe := func(path string) error { return Probe(t.Context(), "http://"+address+path) }
	for ; probe("/livez") != nil; time.Sleep(10 * time.Millisecond) {
		if len(served) > 0 {
			t.Fatal(<-served)
		}
	}
	if err := probe("/readyz"); err == nil || err.Error() != "503 Service Unavailable: no quorum" {
		t.Errorf("before it is ready: %v", err)
	}
	expectMetric(t, address, "sluice_ready 0")
	ready.Store(true)
	expectMetric(t, address, "sluice_ready 1")
	err = errors.Join(probe("/readyz"), probe("/metrics"))
	if stop(); errors.Join(err, <-served) != nil {
		t.Errorf("once it is ready, or on stopping: %v", err)
	}
}

func expectMetric(t *testing.T, address, line string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(body), "\n"+line+"\n") {
		t.Errorf("the metrics lack %q (%v)", line, err)
	}
}

func TestABarePortStaysOnLoopback(t *testing.T) {
	for given, want := range map[string]string{"7811": "127.0.0.1:7811", ":7811": ":7811", "[::1]:7811": "[::1]:7811"} {
		if got := onLoopbackUnlessNamed(given); got != want {
			t.Errorf("%q became %q, want %q", given, got, want)
		}
	}
}
