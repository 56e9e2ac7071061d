package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/agent"
	"github.com/sluice-hpc/sluice/internal/hugetext"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/relay/relayd"
	"github.com/sluice-hpc/sluice/internal/statedir"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	// registerTimeout is how long the local agents get to register.
	registerTimeout = time.Minute
	// agentRestartPause keeps an agent that cannot run from filling the log file.
	agentRestartPause = 5 * time.Second
)

// startAgents runs an agent for each local node, now and after a reconfiguration, and waits for the first ones.
func (c *Cluster) startAgents(fold *live.Fold) error {
	own, err := ownNames()
	if err != nil {
		return err
	}
	var first []string
	fold.Read(func(state *cluster.State, _ time.Time) { first = localNodes(state.Config(), own) })
	if len(first) == 0 {
		fmt.Fprintln(c.Console, "warning: no node in the configuration is this machine, so no agent was started.")
	}
	c.run("agents", func(ctx context.Context) error { return c.superviseAgents(ctx, fold, own) })

	ctx, cancel := context.WithTimeout(c.ctx, registerTimeout)
	defer cancel()
	err = fold.Await(ctx, func(state *cluster.State) bool {
		return !slices.ContainsFunc(first, func(name string) bool {
			node := state.Node(name)
			return node != nil && (node.Machine == nil || node.Machine.AgentStartTime < c.started.Unix())
		})
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the local nodes did not register within %v; see %s", registerTimeout, c.Dir.Log())
	}
	return err
}

func (c *Cluster) superviseAgents(ctx context.Context, fold *live.Fold, own []string) error {
	running := map[string]context.CancelFunc{}
	for site := (*placement.Site)(nil); ; {
		if err := fold.Await(ctx, func(state *cluster.State) bool {
			last := site
			site = state.Site
			return site != last
		}); err != nil {
			return err
		}
		wanted := localNodes(site.Config, own)
		for name, stop := range running {
			if !slices.Contains(wanted, name) {
				stop()
				delete(running, name)
			}
		}
		for _, name := range wanted {
			if running[name] == nil {
				running[name] = c.startAgent(ctx, name, c.Dir, c.Env)
			}
		}
	}
}

// startAgent keeps one agent running. Its failure is its node's problem, and not the cluster's.
func (p *Process) startAgent(ctx context.Context, name string, dir statedir.Dir, env []string) context.CancelFunc {
	ctx, stop := context.WithCancel(ctx)
	part := "agent " + name
	p.report(part, errors.New("the bus has not been reached yet"))
	p.run(part, func(context.Context) error {
		defer p.report(part, nil)
		conn, err := p.access.ConnectAgent(ctx, name)
		if err != nil {
			return err
		}
		defer conn.Close()
		options := agent.Options{
			Node: name, StateDir: dir.Node(name), Conn: conn, Join: p.Join,
			KeeperCommand: slices.Concat(p.KeeperWrapper, []string{p.Program, KeeperVerb}),
			JobEnv:        env, BinDir: dir.Bin(), Logger: p.Logger.With("part", "agent"),
			Synced: func(err error) { p.report(part, err) },
		}
		for ; ctx.Err() == nil; _ = pause.For(ctx, agentRestartPause) {
			if err := agent.Run(ctx, options); err != nil && ctx.Err() == nil {
				p.report(part, err)
				options.Logger.Error("the agent failed, and will be started again", "error", err)
			}
		}
		return nil
	})
	return stop
}

// serveUsers gives this machine's commands their tokens, their shortcut to the bus, and a quick start.
func (p *Process) serveUsers(tokens *identity.TokenServer, dir statedir.Dir, env []string) {
	p.run("tokens", tokens.Serve)
	p.run("relay", func(ctx context.Context) error {
		return relayd.Serve(ctx, env, client.InProcess(p.access.Target().Local))
	})
	p.run("commands' cache", func(ctx context.Context) error {
		hugetext.Keep(ctx, filepath.Join(dir.Bin(), "sluice"))
		return nil
	})
}

// ownNames lists the names and addresses of this machine. It asks no name server.
func ownNames() ([]string, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	short, _, _ := strings.Cut(host, ".")
	names := []string{"localhost", strings.ToLower(host), strings.ToLower(short)}
	addresses, _ := net.InterfaceAddrs() // A sandbox may hide them, and the names still work.
	for _, address := range addresses {
		if network, isIP := address.(*net.IPNet); isIP {
			names = append(names, network.IP.String())
		}
	}
	return names, nil
}

func localNodes(config *api.Config, own []string) (names []string) {
	isOwn := func(host string) bool {
		return slices.Contains(own, strings.ToLower(host)) || net.ParseIP(host).IsLoopback()
	}
	for i := range config.Nodes {
		node := &config.Nodes[i]
		placeholder := node.Dynamic || node.State == string(api.FlagCloud) || node.State == string(api.NodeFuture)
		if !placeholder && (isOwn(cmp.Or(node.Hostname, node.Name)) || isOwn(node.Addr)) {
			names = append(names, node.Name)
		}
	}
	return names
}
