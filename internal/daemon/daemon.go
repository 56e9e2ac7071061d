// Package daemon assembles a whole cluster in one process: the bus, ClickHouse, the services and
// the local agents.
package daemon

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/relay/relayd"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

// The words after which a program's remaining arguments must reach keeper.Main and chdb.ChildMain.
const (
	KeeperVerb = "keeper"
	EngineVerb = "engine"
)

// Options says what to start.
type Options struct {
	// Dir must exist, and be locked by this process.
	Dir      statedir.Dir
	Settings statedir.Settings
	// ClickHouse is EmbeddedClickHouse, NoClickHouse or a DSN.
	ClickHouse string
	// Program is this program's path.
	Program string
	// Console takes what the person starting the cluster should read.
	Console io.Writer
	Logger  *slog.Logger
}

// Cluster is a running cluster.
type Cluster struct {
	Options
	// Env holds the variables that lead commands to the cluster.
	Env []string

	url     string
	keys    *identity.Keys
	started time.Time

	ctx     context.Context
	cancel  context.CancelFunc
	parts   *errgroup.Group
	closers []func()
	// starting counts the parts that are not ready yet.
	starting sync.WaitGroup
}

// Start returns once the cluster takes jobs and its local nodes have registered. The cluster runs
// until ctx ends, a part fails, or Stop is called.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{Options: options, started: time.Now()}
	ctx, c.cancel = context.WithCancel(ctx)
	c.parts, c.ctx = errgroup.WithContext(ctx)
	if err := c.start(); err != nil {
		return nil, cmp.Or(c.Stop(), err)
	}
	return c, nil
}

func (c *Cluster) start() (err error) {
	source := &configSource{path: c.Settings.Conf}
	if err := source.announce(c.Console, c.Logger); err != nil {
		return err
	}
	if c.keys, err = identity.LoadOrCreateKeys(c.Dir.Keys()); err != nil {
		return err
	}
	history, err := c.startClickHouse()
	if err != nil {
		return err
	}
	if err := c.startBus(); err != nil {
		return err
	}
	if err := c.Dir.Save(c.Settings); err != nil {
		return err
	}
	fold, err := c.startServices(source, history)
	if err != nil {
		return err
	}
	if err := c.awaitParts(); err != nil {
		return err
	}
	fold.HoldsEveryWriter()
	return c.startAgents(fold)
}

func (c *Cluster) startBus() error {
	server, err := bus.Start(bus.Options{
		Port: c.stillFree(c.Settings.BusPort), StoreDir: c.Dir.Bus(), Keys: c.keys, Logger: c.Logger.With("part", "bus"),
	})
	if err != nil {
		return err
	}
	c.onStop(server.Close)
	c.url, c.Settings.BusPort = server.URL(), server.Port()
	tokens, err := identity.ListenTokens(c.Dir.Socket(), c.keys)
	if err != nil {
		return err
	}
	c.run("tokens", tokens.Serve)
	if c.Env, err = c.Dir.Announce(c.url); err == nil {
		c.run("relay", func(ctx context.Context) error { return relayd.Serve(ctx, c.Env) })
	}
	return err
}

// stillFree returns the port that the cluster had, or 0 for any if another program has taken it.
func (c *Cluster) stillFree(port int) int {
	if port == 0 {
		return 0
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err == nil && listener.Close() == nil {
		return port
	}
	fmt.Fprintf(c.Console, "Port %d has been taken, so the cluster moves to another. Source env.sh again.\n", port)
	return 0
}

// run starts a part. If it fails, the cluster stops.
func (c *Cluster) run(name string, part func(context.Context) error) {
	c.parts.Go(func() error {
		if err := part(c.ctx); err != nil && c.ctx.Err() == nil {
			c.Logger.Error("stopping", "part", name, "error", err)
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// runService starts a part that Start waits for.
func (c *Cluster) runService(name string, service func(ctx context.Context, logger *slog.Logger, ready func()) error) {
	c.starting.Add(1)
	ready := sync.OnceFunc(c.starting.Done)
	context.AfterFunc(c.ctx, ready)
	c.run(name, func(ctx context.Context) error { return service(ctx, c.Logger.With("part", name), ready) })
}

func (c *Cluster) awaitParts() error {
	c.starting.Wait()
	return c.ctx.Err()
}

func (c *Cluster) onStop(closer func()) { c.closers = append(c.closers, closer) }

// Done closes when the cluster has begun to stop. Stop then says why.
func (c *Cluster) Done() <-chan struct{} { return c.ctx.Done() }

// Stop ends every part, and returns the error of one that had failed. Jobs keep running.
func (c *Cluster) Stop() error {
	c.cancel()
	err := c.parts.Wait()
	for _, closer := range slices.Backward(c.closers) {
		closer()
	}
	c.closers = nil
	return err
}
