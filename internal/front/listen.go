package front

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/internal/busdial"
)

const (
	headerTimeout    = 10 * time.Second
	keepAliveTimeout = 2 * time.Minute
	maxHeaderBytes   = 64 << 10
	// certificateAge is how long a renewed certificate may go unnoticed.
	certificateAge = time.Second
)

// Address says where and how to listen.
type Address struct {
	// Listen is [HOST:]PORT. The host defaults to 127.0.0.1.
	Listen string
	// Certificate and Key are PEM files. Plain does without them beyond loopback.
	Certificate, Key string
	Plain            bool
	// URL is the address that users are given, where that is a proxy's or a name.
	URL string
}

// Listener is an open port.
type Listener struct {
	net.Listener
	// URL is how users reach it.
	URL string
}

// Open starts listening.
func (a Address) Open() (*Listener, error) {
	host, port, err := net.SplitHostPort(a.Listen)
	if err != nil {
		host, port = "127.0.0.1", a.Listen
	}
	pair := &keyPair{Address: a}
	switch {
	case (a.Certificate == "") != (a.Key == ""):
		return nil, errors.New("--rest-cert and --rest-key go together")
	case a.Certificate != "":
		if _, err := pair.get(nil); err != nil {
			return nil, fmt.Errorf("the REST API's certificate: %w", err)
		}
	case !a.Plain && !busdial.IsLoopback(host):
		return nil, errors.New("beyond loopback the REST API needs --rest-cert and --rest-key, or --rest-plain behind a proxy that has TLS")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("the REST API: %w", err)
	}
	l, scheme := &Listener{Listener: listener}, "http://"
	if a.Certificate != "" {
		l.Listener, scheme = tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: pair.get}), "https://"
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname() // It is only shown.
	}
	l.URL = cmp.Or(strings.TrimSuffix(a.URL, "/"), scheme+net.JoinHostPort(host, strconv.Itoa(l.Port())))
	return l, nil
}

// Port is the one that it listens on.
func (l *Listener) Port() int { return l.Addr().(*net.TCPAddr).Port }

// Serve answers until ctx ends. A browser's request from another site reaches no handler unless it only reads,
// since a proxy in front may know the user by a cookie.
func (l *Listener) Serve(ctx context.Context, handler http.Handler, logger *slog.Logger) error {
	guarded := http.NewCrossOriginProtection().Handler(handler)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Content-Type-Options", "nosniff")
			guarded.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: headerTimeout, IdleTimeout: keepAliveTimeout, MaxHeaderBytes: maxHeaderBytes,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// keyPair follows the files, and keeps the last good pair while they are being replaced.
type keyPair struct {
	Address
	mu   sync.Mutex
	read time.Time
	pair *tls.Certificate
}

func (k *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.read) > certificateAge {
		pair, err := tls.LoadX509KeyPair(k.Certificate, k.Key)
		if k.read = time.Now(); err == nil {
			k.pair = &pair
		} else if k.pair == nil {
			return nil, err
		}
	}
	return k.pair, nil
}
