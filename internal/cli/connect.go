package cli

import (
	"context"

	"github.com/sluice-hpc/sluice/tools/client"
)

// Connect reaches the cluster that the environment points to. Its error reads well after the name
// of the Slurm call that would have failed, as in Failf("slurm_load_jobs error: %v", err).
func (e *Env) Connect(ctx context.Context) (*client.Client, error) {
	return client.Connect(ctx, client.WithEnv(e.Getenv), client.ViaRelay())
}

// ConnectTo is Connect for a command that would not otherwise learn the cluster's name. It checks
// the list of -M, if there is one.
func (e *Env) ConnectTo(ctx context.Context, clusters string) (*client.Client, error) {
	conn, err := e.Connect(ctx)
	if err != nil || clusters == "" {
		return conn, err
	}
	reply, err := conn.Ping(ctx)
	if err == nil {
		err = CheckClusters(clusters, reply.Cluster)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
