package glidein

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Keeper tends the pools that users have saved.
type Keeper struct {
	// Presets returns everyone's, as they are now.
	Presets func() []api.Preset
	// Connect returns a client that acts as a user.
	Connect func(user string) (*client.Client, error)
	Env     []string
	Logger  *slog.Logger

	mu       sync.Mutex
	statuses map[poolName]api.PoolStatus
}

type poolName struct{ owner, name string }

// kept is a pool that is being tended, or was and still has pilots to cancel.
type kept struct {
	*Pool
	stop    func()
	stopped bool
}

const presetPoll = 250 * time.Millisecond

// Run follows the presets until ctx ends. The pilots are then left for the next keeper.
func (k *Keeper) Run(ctx context.Context) {
	pools := map[poolName]*kept{}
	for ; ctx.Err() == nil; _ = pause.For(ctx, presetPoll) {
		k.follow(ctx, pools)
	}
	for _, pool := range pools {
		pool.stop()
		pool.Client.Close()
	}
}

func (k *Keeper) follow(ctx context.Context, pools map[poolName]*kept) {
	wanted := map[poolName]*api.Glidein{}
	for _, preset := range k.Presets() {
		if preset.Glidein != nil {
			wanted[poolName{preset.Owner, preset.Name}] = preset.Glidein
		}
	}
	for name, pool := range pools {
		if now := wanted[name]; now != nil && *now == pool.Glidein && !pool.stopped {
			continue
		}
		pool.stop()
		if pool.stopped = true; wanted[name] == nil {
			if _, err := pool.Client.Cancel(ctx, api.CancelRequest{Filter: Pilots(name.owner, name.name)}); err != nil {
				continue // The next look tries again.
			}
		}
		pool.Client.Close()
		delete(pools, name)
	}
	for name, definition := range wanted {
		if _, started := pools[name]; started {
			continue
		}
		if conn, err := k.Connect(name.owner); err != nil {
			k.note(api.PoolStatus{Owner: name.owner, Name: name.name, Trouble: err.Error()})
		} else {
			pools[name] = k.start(ctx, &Pool{Name: name.name, Glidein: *definition, Client: conn, Env: k.Env})
		}
	}
}

func (k *Keeper) start(ctx context.Context, pool *Pool) *kept {
	ctx, cancel := context.WithCancel(ctx)
	var tending sync.WaitGroup
	tending.Go(func() { pool.Keep(ctx, k.note) })
	return &kept{Pool: pool, stop: func() {
		cancel()
		tending.Wait()
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.statuses, poolName{pool.Client.User(), pool.Name})
	}}
}

func (k *Keeper) note(status api.PoolStatus) {
	k.mu.Lock()
	defer k.mu.Unlock()
	name := poolName{status.Owner, status.Name}
	if status.Trouble != "" && status.Trouble != k.statuses[name].Trouble {
		k.Logger.Warn("trouble with a glidein pool", "owner", status.Owner, "pool", status.Name, "cause", status.Trouble)
	}
	if k.statuses == nil {
		k.statuses = map[poolName]api.PoolStatus{}
	}
	k.statuses[name] = status
}

// Statuses says how each pool stood at the last look, in no order.
func (k *Keeper) Statuses() []api.PoolStatus {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Values(k.statuses))
}
