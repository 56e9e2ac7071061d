package cli

import (
	"context"

	"github.com/sluice-hpc/sluice/tools/client"
)

// Connect reaches the cluster that the environment points to. Its error reads well after the name
// of the Slurm call that would have failed, as in Failf("slurm_load_jobs error: %v", err).
func (e *Env) Connect(ctx context.Context) (*client.Client, error) {
	return client.Connect(ctx, client.WithEnv(e.Getenv))
}
