package chdb

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/internal/pause"
)

const (
	// startTimeout covers loading a large database from a cold disk.
	startTimeout = 2 * time.Minute
	// stopTimeout is how long a child gets to leave before it is killed.
	stopTimeout = 5 * time.Second
	// A crashed engine is restarted after a delay that doubles while it keeps crashing.
	minRestartDelay = 100 * time.Millisecond
	maxRestartDelay = 30 * time.Second
)

// Options say how to run the engine.
type Options struct {
	// Lib is the library, from Locate.
	Lib string
	// Dir holds the data, the settings and engine.log. Only its owner can enter it.
	Dir string
	// Command is a program and its first arguments, which must hand the rest to ChildMain.
	Command []string
	// Host is the address to listen on, which is 127.0.0.1 unless set. A port of zero picks a free one.
	Host              string
	TCPPort, HTTPPort int
	// Password is ServiceUser's and AnalystPassword is AnalystUser's. An empty one is made up.
	Password, AnalystPassword string
	Logger                    *slog.Logger
}

// Engine is a running engine. It is restarted if it crashes, and never outlives this process.
type Engine struct {
	options Options
	lock    *os.File
	stop    context.CancelFunc
	stopped chan struct{}
}

// Start returns once the engine takes connections. If an earlier engine is still leaving Dir, it
// waits for that first. The context bounds the start only.
func Start(ctx context.Context, o Options) (*Engine, error) {
	o.Logger, o.Host = cmp.Or(o.Logger, slog.Default()), cmp.Or(o.Host, "127.0.0.1")
	o.Password, o.AnalystPassword = cmp.Or(o.Password, rand.Text()), cmp.Or(o.AnalystPassword, rand.Text())
	dir, err := filepath.Abs(o.Dir)
	if err := errors.Join(err, os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return nil, err
	}
	o.Dir = dir

	waitCtx, cancel := context.WithTimeoutCause(ctx, 3*stopTimeout, errors.New("another engine is using the folder"))
	defer cancel()
	lock, err := lockFile(waitCtx, filepath.Join(dir, lockName), func() {
		o.Logger.Info("waiting for the previous ClickHouse engine to stop", "dir", dir)
	})
	if err != nil {
		return nil, err
	}
	e := &Engine{options: o, lock: lock, stopped: make(chan struct{})}
	first, err := e.launch(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the ClickHouse engine: %w", err), lock.Close())
	}
	ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	go e.supervise(ctx, first)
	return e, nil
}

// Ports returns the ports of the native protocol and of HTTP.
func (e *Engine) Ports() (tcp, http int) { return e.options.TCPPort, e.options.HTTPPort }

// DSN is how the accounting service connects. It holds the password.
func (e *Engine) DSN() string { return e.dsn(ServiceUser, e.options.Password) }

// AnalystDSN is the read-only login. It holds the password.
func (e *Engine) AnalystDSN() string { return e.dsn(AnalystUser, e.options.AnalystPassword) }

func (e *Engine) dsn(user, password string) string {
	host := e.options.Host
	if name, err := os.Hostname(); err == nil && net.ParseIP(host).IsUnspecified() {
		host = name
	}
	dsn := url.URL{Scheme: "clickhouse", User: url.UserPassword(user, password), Host: address(host, e.options.TCPPort), Path: Database}
	return dsn.String()
}

// Check returns an error unless the engine is listening.
func (e *Engine) Check() error { return knock(address(e.options.Host, e.options.TCPPort)) }

// Close stops the engine and waits until it has gone.
func (e *Engine) Close() error {
	e.stop()
	<-e.stopped
	return e.lock.Close()
}

func (e *Engine) launch(ctx context.Context) (*process, error) {
	if err := claimPorts(e.options.Host, &e.options.TCPPort, &e.options.HTTPPort); err != nil {
		return nil, err
	}
	if err := writeConfig(e.options); err != nil {
		return nil, err
	}
	return e.spawn(ctx)
}

func (e *Engine) supervise(ctx context.Context, p *process) {
	defer close(e.stopped)
	for delay := minRestartDelay; ; {
		started := time.Now()
		select {
		case <-ctx.Done():
			p.end()
			return
		case <-p.exited:
		}
		if time.Since(started) > maxRestartDelay {
			delay = minRestartDelay
		}
		for err := p.failure(); err != nil; p, err = e.spawn(ctx) {
			if ctx.Err() == nil {
				e.options.Logger.Error("the ClickHouse engine is down; restarting it", "error", err, "delay", delay)
			}
			if pause.For(ctx, delay) != nil {
				return
			}
			delay = min(2*delay, maxRestartDelay)
		}
	}
}

// spawn starts one child and waits until it listens.
func (e *Engine) spawn(ctx context.Context) (*process, error) {
	o := e.options
	p := &process{logPath: filepath.Join(o.Dir, logFile), exited: make(chan struct{})}
	_ = os.Rename(p.logPath, p.logPath+".old") // there is none at first
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close() //nolint:errcheck // the child writes to its own copy

	p.cmd = exec.Command(o.Command[0], slices.Concat(o.Command[1:], []string{o.Lib, o.Dir})...)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	// The child shares the lock, so that it holds until the child has gone too.
	p.cmd.ExtraFiles = []*os.File{e.lock}
	// Ctrl-C must reach only the parent, or it would see a crash.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if p.lifeline, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // the status stays in ProcessState
		close(p.exited)
	}()
	// HTTP is the last to listen.
	if err := p.awaitPort(ctx, address(o.Host, o.HTTPPort)); err != nil {
		p.end()
		return nil, err
	}
	return p, nil
}

// claimPorts checks that the ports are free, and picks those that are zero. Without the check we
// would take whoever listens there for the engine.
func claimPorts(host string, ports ...*int) error {
	for _, port := range ports {
		listener, err := net.Listen("tcp", address(host, *port))
		if err != nil {
			return err
		}
		defer listener.Close() //nolint:errcheck // held until all are picked, so that they differ
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return nil
}

func address(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func knock(address string) error {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}
