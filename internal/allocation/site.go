package allocation

import (
	"context"
	"errors"
	"sync"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// FetchSite returns a function that asks for the configuration when it is first called.
func FetchSite(ctx context.Context, conn *client.Client) func() (*api.Config, error) {
	return sync.OnceValues(func() (*api.Config, error) {
		reply, err := conn.Cluster(ctx, api.ClusterRequest{})
		if err != nil {
			return nil, err
		}
		return &reply.Config, nil
	})
}

// Explain prints a refusal's cause on a line of its own, as Slurm does, and returns the rest of it.
func Explain(env *cli.Env, err error) string {
	refusal, refused := errors.AsType[*api.Error](err)
	if !refused {
		return err.Error()
	}
	if refusal.Detail != "" {
		env.Errorf("%s", refusal.Detail)
	}
	return refusal.Message
}

// CheckClusters checks the list of -M, and waits for the configuration only if there is one.
func CheckClusters(fetch func() (*api.Config, error), list string) error {
	if list == "" {
		return nil
	}
	site, err := fetch()
	if err != nil {
		return err
	}
	return cli.CheckClusters(list, site.ClusterName)
}
