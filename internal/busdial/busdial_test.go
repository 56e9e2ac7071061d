package busdial

import (
	"net"
	"slices"
	"strings"
	"testing"
)

func TestTLSIsTheDefaultBeyondLoopback(t *testing.T) {
	got, err := Target{URL: "a:1, 10.0.0.1:2,localhost:3,[::1]:4,nats://b:5,tls://127.0.0.1:6"}.servers()
	want := []string{"tls://a:1", "tls://10.0.0.1:2", "nats://localhost:3", "nats://[::1]:4", "nats://b:5", "tls://127.0.0.1:6"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestASilentServerIsPassedOver(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	if _, err := (greetedDialer{}).Dial("tcp", silent.Addr().String()); err == nil || !strings.Contains(err.Error(), "no greeting") {
		t.Errorf("got %v", err)
	}
}
