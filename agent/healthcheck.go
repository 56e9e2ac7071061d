package agent

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// healthPatience is how long HealthCheckProgram may run, as in Slurm.
const healthPatience = time.Minute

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
		if err := a.runHealthProgram(ctx, orders.Monitoring.HealthProgram); err != nil && ctx.Err() == nil {
			a.Logger.Warn("HealthCheckProgram failed", "program", orders.Monitoring.HealthProgram, "error", err)
		}
	}
}

func (a *agent) runHealthProgram(ctx context.Context, program string) error {
	ctx, cancel := context.WithTimeout(ctx, healthPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program)
	cmd.Env = slices.Concat(a.JobEnv, []string{"SLURMD_NODENAME=" + a.Node, "PATH=" + a.preparer.node.WithBinDir(os.Getenv("PATH"))})
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Run()
}
