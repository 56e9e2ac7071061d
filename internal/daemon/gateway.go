package daemon

import (
	"context"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-hpc/sluice/internal/admission"
	"github.com/sluice-hpc/sluice/internal/denial"
	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/glidein"
	"github.com/sluice-hpc/sluice/internal/restd"
	"github.com/sluice-hpc/sluice/internal/workbench"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/services/gateway"
	"github.com/sluice-hpc/sluice/tools/client"
)

// connectionLifespan need only cover the making of one connection, and the difference between two clocks.
const connectionLifespan = 10 * time.Minute

// gateway checks tokens and serves HTTP on a standby too, since neither needs to be the only one.
func (h *host) gateway() (runner, error) {
	conn, err := h.connect(h.Process, h.access.ConnectService, "admission")
	if err != nil {
		return nil, err
	}
	gate := &admission.Gate{Keys: h.access.ClusterKeys, Read: h.readFacts}
	stop, err := gate.Serve(h.ctx, conn)
	if err != nil {
		return nil, err
	}
	h.onStop(stop)
	options := gateway.Options{Fold: h.fold, Payloads: h.payloads, Board: h.board}
	if h.rest != nil {
		options.Web = h.rest.URL
		h.serveHTTP(&front.Front{Gate: gate, Connect: h.actFor, Denied: func(d denial.Denial) { d.Report(conn) }})
	}
	return func(ctx context.Context, t term) error {
		keeper := &glidein.Keeper{Presets: h.presets, Connect: h.actFor, Env: append(os.Environ(), h.scriptEnv...), Logger: t.logger}
		options.Conn, options.Logger, options.Ready, options.Pools = t.conn, t.logger, t.ready, keeper.Statuses
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { keeper.Run(ctx); return nil })
		group.Go(func() error { return gateway.Run(ctx, options) })
		return group.Wait()
	}, nil
}

func (h *host) serveHTTP(door *front.Front) {
	mux, slurm := http.NewServeMux(), restd.New(door)
	for _, pattern := range restd.Patterns() {
		mux.Handle(pattern, slurm)
	}
	mux.Handle("/", workbench.New(door))
	h.run("rest", func(ctx context.Context) error { return h.rest.Serve(ctx, mux, h.Logger.With("part", "rest")) })
}

func (p *Process) listen(address front.Address) (*front.Listener, error) {
	listener, err := address.Open()
	if err == nil {
		p.onStop(func() { _ = listener.Close() }) // Serving may have closed it already.
	}
	return listener, err
}

// actFor connects with the user's own token, so the bus holds the client to that user's rights.
func (h *host) actFor(user string) (*client.Client, error) {
	target := h.access.Target()
	sign := func() string { return h.access.ClusterKeys().UserToken(user, connectionLifespan) }
	return client.ForUser(user, sign, target.URL, target.CA, client.InProcess(target.Local))
}

func (h *host) readFacts(ctx context.Context, look func(admission.Facts)) error {
	if err := h.fold.Sync(ctx); err != nil {
		return err
	}
	h.fold.Read(func(state *cluster.State, _ time.Time) { look(state) })
	return nil
}

func (h *host) presets() (all []api.Preset) {
	h.fold.Read(func(state *cluster.State, _ time.Time) { all = state.Presets() })
	return all
}
