package cli

import (
	"context"

	"github.com/sluice-hpc/sluice/tools/client"
)

// Connect reaches the cluster that the environment points to. Its error reads well after the name
// of the Slurm call that would have failed, as in Failf("slurm_load_jobs error: %v", err).
func (e *Env) Connect(ctx context.Context) (*client.Client, error) {
	if e.connect == nil {
		e.BeginConnecting()
	}
	connect := e.connect
	e.connect = nil
	return connect(ctx)
}

// BeginConnecting lets the relay get ready for Connect while the command reads its options.
func (e *Env) BeginConnecting(options ...client.Option) {
	e.connect = client.Begin(append(options, client.WithEnv(e.Getenv), client.ViaRelay())...)
}

// ConnectTo is Connect for a command that would not otherwise learn the cluster's name. It checks
// the list of -M, if there is one.
func (e *Env) ConnectTo(ctx context.Context, clusters string) (*client.Client, error) {
	conn, err := e.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := ConfirmClusters(ctx, conn, clusters); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// ConfirmClusters checks the list of -M. Without one it asks nothing.
func ConfirmClusters(ctx context.Context, conn *client.Client, clusters string) error {
	if clusters == "" {
		return nil
	}
	reply, err := conn.Ping(ctx)
	if err != nil {
		return err
	}
	return CheckClusters(clusters, reply.Cluster)
}
