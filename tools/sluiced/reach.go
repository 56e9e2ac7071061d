package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

const (
	electionTimeout = time.Minute
	electionPoll    = 200 * time.Millisecond
)

// whichCluster names a cluster by the folder of "sluiced up", or by a deployment's credential.
type whichCluster struct{ state, cred string }

func (w *whichCluster) table() getopt.Table {
	return getopt.Table{
		stateOption(&w.state),
		{Long: "cred", Arg: "file", Help: "the server credential of a deployed cluster, in place of --state", Set: getopt.String(&w.cred)},
	}
}

// logAccess is a way into the account that holds the log.
type logAccess struct {
	conn     *nats.Conn
	replicas int
	// dir is empty for a deployed cluster.
	dir      statedir.Dir
	settings statedir.Settings
	// stopped means that the cluster is down, and that the bus runs only for this command.
	stopped bool
}

// reach runs work on the cluster's log, until a signal. Only with create may its folder be a new one.
func (w *whichCluster) reach(ctx context.Context, create bool, work func(context.Context, logAccess) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	switch {
	case w.cred == "":
		return reachFolder(ctx, w.state, create, work)
	case w.state != "":
		return errors.New("--state and --cred exclude each other")
	}
	cred, err := credential.LoadServer(w.cred)
	if err != nil {
		return err
	}
	conn, err := cred.ConnectLog(ctx, "administration")
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := awaitLeaders(ctx, conn, cred.Replicas()); err != nil {
		return err
	}
	return work(ctx, logAccess{conn: conn, replicas: cred.Replicas()})
}

// awaitLeaders waits for bus servers that have just started, as they have before a restore.
func awaitLeaders(ctx context.Context, conn *nats.Conn, replicas int) error {
	for deadline := time.Now().Add(electionTimeout); ; time.Sleep(electionPoll) {
		_, err := eventlog.Open(ctx, conn, replicas)
		if err == nil || errors.Is(err, eventlog.ErrRestoring) {
			return nil
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("%w; are the bus servers running?", err)
		}
	}
}

func reachFolder(ctx context.Context, state string, create bool, work func(context.Context, logAccess) error) (err error) {
	access := logAccess{replicas: 1}
	if access.dir, err = statedir.Resolve(state); err != nil {
		return err
	}
	if access.settings, err = access.dir.Settings(); err != nil {
		return err
	}
	if access.settings.BusPort == 0 && !create {
		return fmt.Errorf(`"sluiced up" has not run in %s; name its folder with --state, or a deployed cluster with --cred`, access.dir)
	}
	holder, err := access.dir.Holder()
	if err != nil {
		return err
	}
	connect := func(ctx context.Context, dir statedir.Dir) error {
		keys, err := identity.LoadOrCreateKeys(dir.Keys())
		if err != nil {
			return err
		}
		url := fmt.Sprintf("nats://127.0.0.1:%d", access.settings.BusPort)
		if access.stopped {
			warnings := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
			server, err := bus.Start(bus.Options{StoreDir: dir.Bus(), Keys: keys, Logger: warnings})
			if err != nil {
				return err
			}
			defer server.Close()
			url = server.URL()
		}
		if access.conn, err = bus.ConnectLog(busdial.Target{URL: url}, keys, "administration"); err != nil {
			return err
		}
		defer access.conn.Close()
		return work(ctx, access)
	}
	if access.stopped = holder == 0; access.stopped {
		return holding(ctx, string(access.dir), connect)
	}
	return connect(ctx, access.dir)
}
