package relay

import (
	"net"
	"path/filepath"
	"strings"
	"testing"
)

func TestDialTrustsOnlyAProperGreeting(t *testing.T) {
	for name, c := range map[string]struct {
		greeting [][]byte
		want     string
	}{
		"another cluster": {[][]byte{[]byte("nats://127.0.0.1:2"), []byte("alice"), []byte("127.0.0.1")}, "the relay serves nats://127.0.0.1:2"},
		"a huge chunk":    {[][]byte{make([]byte, MaxRequestBytes+1)}, "over the limit"},
		"silence":         {nil, "timeout"},
	} {
		socket := filepath.Join(t.TempDir(), "s")
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: Path(socket)})
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			if conn, err := listener.AcceptUnix(); err == nil {
				_ = Wrap(conn).send(c.greeting...)
				<-t.Context().Done()
				_ = conn.Close()
			}
		}()
		conn, err := Dial(socket)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Greeting("nats://127.0.0.1:1"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		_ = listener.Close()
	}
}
