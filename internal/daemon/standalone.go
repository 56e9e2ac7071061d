package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/chdb"
	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

// Bus runs one server of the bus.
func Bus(ctx context.Context, s Surroundings, cred *credential.Credential, options credential.BusOptions) (*Process, error) {
	return launch(ctx, s, cred, func(p *Process) error {
		options.Logger = p.Logger.With("part", "bus", "index", options.Index)
		server, err := cred.StartBus(options)
		if err != nil {
			return err
		}
		p.onStop(server.Close)
		p.watch("the bus", server.Ready)
		p.enforceRevocations(cred, server.Guard)
		return nil
	})
}

// Callout checks the tokens of those who connect to one stock server of the bus.
func Callout(ctx context.Context, s Surroundings, cred *credential.Credential, index int) (*Process, error) {
	return launch(ctx, s, cred, func(p *Process) error {
		guard, err := cred.StartGuard(p.ctx, index, p.Logger.With("part", "callout", "index", index))
		if err != nil {
			return err
		}
		p.onStop(guard.Close)
		p.watch("the bus", guard.Check)
		p.enforceRevocations(cred, guard)
		return nil
	})
}

func (p *Process) enforceRevocations(cred *credential.Credential, guard *bus.Guard) {
	p.run("revocations", func(ctx context.Context) error {
		cred.EnforceRevocations(ctx, guard)
		return nil
	})
}

// Login serves the users of a machine that runs no jobs.
func Login(ctx context.Context, s Surroundings, cred *credential.Credential, dir statedir.Dir) (*Process, error) {
	return launch(ctx, s, cred, func(p *Process) error {
		_, err := p.welcomeUsers(cred, dir)
		return err
	})
}

// welcomeUsers gives this machine's users their tokens, and returns the variables that lead to the cluster.
func (p *Process) welcomeUsers(cred *credential.Credential, dir statedir.Dir) (env []string, err error) {
	tokens, err := cred.ListenTokens(dir.Socket())
	if err != nil {
		return nil, err
	}
	if env, err = cred.Announce(dir); err == nil {
		p.serveUsers(tokens, dir, env)
	}
	return env, err
}

// ServeOptions says which services to run.
type ServeOptions struct {
	Services []string
	// Conf is the path of slurm.conf, for scheduling.
	Conf string
	// ClickHouse is a DSN or the path of a file that holds one, for accounting.
	ClickHouse string
	// REST is for the gateway. Without a port it serves no HTTP.
	REST front.Address
}

// Serve returns once each service is active, or stands by for an instance that is.
func Serve(ctx context.Context, s Surroundings, cred *credential.Credential, options ServeOptions) (*Process, error) {
	names := slices.Compact(slices.Sorted(slices.Values(options.Services)))
	for _, name := range names {
		if wiring()[name] == nil {
			return nil, fmt.Errorf("there is no service %q; the services are %s", name, strings.Join(Services(), ", "))
		}
	}
	return launch(ctx, s, cred, func(p *Process) (err error) {
		h := &host{Process: p, source: &configSource{path: options.Conf}}
		if slices.Contains(names, "scheduling") {
			// The log's configuration is what counts, so a standby with a bad file is better than none.
			if err := h.source.announce(p.Console, p.Logger); err != nil {
				p.Logger.Warn("this instance cannot give the cluster a configuration", "cause", err)
			}
		}
		if slices.Contains(names, "accounting") {
			if h.history, err = p.namedHistory(options.ClickHouse); err != nil {
				return err
			}
		}
		if options.REST != (front.Address{}) {
			if !slices.Contains(names, "gateway") || options.REST.Listen == "" {
				return errors.New("the REST API needs --rest, in a process that serves the gateway")
			}
			if h.rest, err = p.listen(options.REST); err != nil {
				return err
			}
		}
		return h.start(names)
	})
}

// Agent runs the agent of the credential's node in dir, with the token socket for its jobs.
func Agent(ctx context.Context, s Surroundings, cred *credential.Credential, dir statedir.Dir) (*Process, error) {
	name := cred.Node()
	if name == "" {
		return nil, errors.New(`the credential is not a node's; issue one with "sluiced credential --node"`)
	}
	return launch(ctx, s, cred, func(p *Process) error {
		env, err := p.welcomeUsers(cred, dir)
		if err != nil {
			return err
		}
		p.startAgent(p.ctx, name, dir, env)
		return nil
	})
}

// Guest runs one more agent for the cluster that "sluiced up" runs in dir.
func Guest(ctx context.Context, s Surroundings, dir statedir.Dir, node string) (*Process, error) {
	settings, err := dir.Settings()
	if err != nil || settings.BusPort == 0 {
		return nil, cmp.Or(err, fmt.Errorf("no cluster has been started in %s", dir))
	}
	local := &localAccess{target: busdial.Target{URL: fmt.Sprint("nats://127.0.0.1:", settings.BusPort)}}
	if local.Keys, err = identity.LoadOrCreateKeys(dir.Keys()); err != nil {
		return nil, err
	}
	return launch(ctx, s, local, func(p *Process) error {
		env, err := dir.Announce(local.target.URL)
		if err == nil {
			p.startAgent(p.ctx, node, dir, env)
		}
		return err
	})
}

// EngineOptions says where the embedded ClickHouse listens. The defaults are loopback and the port last used.
type EngineOptions struct {
	Host string
	Port int
}

// Engine runs the embedded ClickHouse in dir, and writes there how to reach it.
func Engine(ctx context.Context, s Surroundings, cred *credential.Credential, dir statedir.Dir, options EngineOptions) (*Process, error) {
	settings, err := dir.Settings()
	if err != nil {
		return nil, err
	}
	return launch(ctx, s, cred, func(p *Process) error {
		engine, err := p.startEngine(dir, chdb.Options{Host: options.Host, TCPPort: cmp.Or(options.Port, settings.ClickHousePort)})
		if err != nil {
			return err
		}
		p.watch("ClickHouse", engine.Check)
		settings.ClickHousePort, _ = engine.Ports()
		return dir.Save(settings)
	})
}
