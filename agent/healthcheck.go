package agent

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/sluice-hpc/sluice/internal/sitescript"
)

// healthSeconds is how long HealthCheckProgram may run, as in Slurm.
const healthSeconds = 60

// checkHealth runs HealthCheckProgram when the agent starts, and then at its interval. It is for the
// program to drain the node: its status is only logged.
func (a *agent) checkHealth(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for due := (time.Time{}); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		orders := a.monitor.orders.Load()
		if orders == nil || orders.Monitoring.HealthProgram == "" || orders.Monitoring.HealthInterval == 0 || time.Now().Before(due) {
			continue
		}
		interval := time.Duration(orders.Monitoring.HealthInterval) * time.Second
		// Nodes that started together drift apart, and so do not all load a shared service at once.
		due = time.Now().Add(interval - rand.N(interval/10))
		env := a.siteEnv("SLURMD_NODENAME=" + a.Node)
		program := sitescript.Program{Path: orders.Monitoring.HealthProgram, Env: env, Timeout: healthSeconds}
		if failure := sitescript.Run(ctx, program); failure != nil && ctx.Err() == nil {
			a.Logger.Warn("HealthCheckProgram failed", "program", program.Path, "error", failure.Cause, "output", failure.Output)
		}
	}
}
