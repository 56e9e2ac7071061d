package agent

import (
	"context"
	"os"
	"slices"

	"github.com/sluice-hpc/sluice/internal/sitescript"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// maxScripts bounds the prologs and epilogs that run at once on a node.
const maxScripts = 256

type scriptPool = sitescript.Pool[nodeapi.ScriptID, nodeapi.ScriptReport]

// runScripts starts the prologs and epilogs that are ordered, and returns the outcomes that the log lacks.
func (a *agent) runScripts(ctx context.Context) []nodeapi.ScriptReport {
	orders := a.state.Orders()
	if orders == nil {
		return nil
	}
	reports := a.scripts.Sweep(func(id nodeapi.ScriptID) bool {
		return slices.ContainsFunc(orders.Scripts, func(o nodeapi.ScriptOrder) bool { return o.ID == id })
	})
	for _, order := range orders.Scripts {
		a.scripts.Start(ctx, order.ID, func() func(context.Context) nodeapi.ScriptReport {
			env := a.siteEnv(order.Env...)
			return func(ctx context.Context) nodeapi.ScriptReport {
				return nodeapi.ScriptReport{ID: order.ID, Failure: sitescript.RunAll(ctx, order.Programs, sitescript.Program{Env: env, Timeout: order.Timeout})}
			}
		})
	}
	return reports
}

// siteEnv is the environment of one of the site's programs, which finds the cluster's commands first.
func (a *agent) siteEnv(own ...string) []string {
	return slices.Concat(a.JobEnv, own, []string{"PATH=" + a.preparer.node.WithBinDir(os.Getenv("PATH"))})
}
