package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

// Options says what cluster to start.
type Options struct {
	Surroundings
	// Dir must exist, and be locked by this process.
	Dir      statedir.Dir
	Settings statedir.Settings
	// ClickHouse is EmbeddedClickHouse, NoClickHouse or a DSN.
	ClickHouse string
	// REST has no port to choose a free one on loopback.
	REST front.Address
}

// Cluster is a whole cluster in one process.
type Cluster struct {
	*Process
	Dir statedir.Dir
	// Env holds the variables that lead commands to the cluster.
	Env []string

	settings statedir.Settings
	local    localAccess
	started  time.Time
}

// Start returns once the cluster takes jobs and its local nodes have registered. The cluster runs
// until ctx ends, a part fails, or Stop is called.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{Dir: options.Dir, settings: options.Settings, started: time.Now()}
	_, err := launch(ctx, options.Surroundings, &c.local, func(p *Process) error {
		c.Process, p.alone = p, true
		return c.start(options)
	})
	return c, err
}

func (c *Cluster) start(options Options) (err error) {
	h := &host{Process: c.Process, source: &configSource{path: c.settings.Conf, detect: true}}
	if err := h.source.announce(c.Console, c.Logger); err != nil {
		return err
	}
	if c.local.Keys, err = identity.LoadOrCreateKeys(c.Dir.Keys()); err != nil {
		return err
	}
	if h.history, err = c.findHistory(options.ClickHouse); err != nil {
		return err
	}
	if h.rest, err = c.openREST(options.REST); err != nil {
		return err
	}
	if err := c.startBus(); err != nil {
		return err
	}
	h.scriptEnv = slices.Concat(c.Env, []string{"SLUICE_STATE=" + string(c.Dir), "PATH=" + c.Dir.Bin() + ":" + os.Getenv("PATH")})
	if err := h.start(Services()); err != nil {
		return err
	}
	h.fold.HoldsEveryWriter()
	return c.startAgents(h.fold)
}

func (c *Cluster) startBus() error {
	server, err := bus.Start(bus.Options{
		Port: c.stillFree(c.settings.BusPort), StoreDir: c.Dir.Bus(), Keys: c.local.Keys, Logger: c.Logger.With("part", "bus"),
	})
	if err != nil {
		return err
	}
	c.onStop(server.Close)
	c.local.target, c.settings.BusPort = busdial.Target{URL: server.URL(), Local: server}, server.Port()
	if err := c.Dir.Save(c.settings); err != nil {
		return err
	}
	tokens, err := identity.ListenTokens(c.Dir.Socket(), c.local.Keys)
	if err != nil {
		return err
	}
	if c.Env, err = c.Dir.Announce(server.URL()); err == nil {
		c.serveUsers(tokens, c.Dir, c.Env)
	}
	return err
}

func (c *Cluster) openREST(address front.Address) (*front.Listener, error) {
	chosen := address.Listen == ""
	if chosen {
		address.Listen = strconv.Itoa(c.stillFree(c.settings.RESTPort))
	}
	listener, err := c.listen(address)
	if err != nil {
		return nil, err
	}
	if c.settings.RESTURL = listener.URL; chosen {
		c.settings.RESTPort = listener.Port()
	}
	return listener, nil
}

// RESTURL is where the REST API and the workbench are.
func (c *Cluster) RESTURL() string { return c.settings.RESTURL }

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

// localAccess is the way into a bus that this process runs.
type localAccess struct {
	*identity.Keys
	target busdial.Target
}

func (a *localAccess) Replicas() int               { return 1 }
func (a *localAccess) ClusterKeys() *identity.Keys { return a.Keys }
func (a *localAccess) Target() busdial.Target      { return a.target }

func (a *localAccess) ConnectService(_ context.Context, name string) (*nats.Conn, error) {
	return bus.ConnectService(a.target, a.Keys, name)
}

func (a *localAccess) ConnectLog(_ context.Context, name string) (*nats.Conn, error) {
	return bus.ConnectLog(a.target, a.Keys, name)
}

func (a *localAccess) ConnectAgent(_ context.Context, node string) (*nats.Conn, error) {
	return bus.ConnectAgent(a.target, node, func() string { return a.AgentToken(node) })
}
