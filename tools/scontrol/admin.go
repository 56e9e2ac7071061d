package scontrol

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

func (s *session) ping(ctx context.Context, _ []string) error {
	err := s.connect(ctx)
	if err == nil {
		var reply *api.PingReply
		began := time.Now()
		if reply, err = s.conn.Ping(ctx); err == nil && s.data.Wanted() {
			return s.data.Print(s.env, reply.Cluster, slurmdata.Pings.Is([]slurmdata.Ping{{Host: reply.Host, Took: time.Since(began)}}))
		} else if err == nil {
			fmt.Fprintf(s.env.Stdout, "Slurmctld(primary) at %s is UP\n", reply.Host)
		}
	}
	if errors.Is(err, client.ErrUnreachable) {
		// Only the cluster knows its host's name.
		fmt.Fprintln(s.env.Stdout, "Slurmctld(primary) at (null) is DOWN")
	}
	return err
}

func (s *session) switchCluster(ctx context.Context, args []string) error {
	s.disconnect()
	s.clusterName = args[0]
	return s.connect(ctx)
}

func (s *session) reconfigure(ctx context.Context, _ []string) error {
	s.ask(ctx, "slurm_reconfigure error", func(conn *client.Client) error { return conn.Reconfigure(ctx) })
	return nil
}

const (
	// longestLifespan, about 68 years, is what "infinite" means in Slurm.
	longestLifespan = (math.MaxInt32 - 1) * time.Second
)

func (s *session) token(ctx context.Context, args []string) (err error) {
	username, lifespan := "", time.Duration(0)
	for _, arg := range args {
		switch key, value, found := strings.Cut(arg, "="); {
		case found && strings.EqualFold(key, "username"):
			username = value
		case found && strings.EqualFold(key, "lifespan"):
			if lifespan, err = parseLifespan(value); err != nil {
				return err
			}
		default:
			return cli.Failf("Invalid option: `%s`", arg)
		}
	}
	s.ask(ctx, "Error fetching token", func(conn *client.Client) error {
		cluster, err := conn.Cluster(ctx, api.ClusterRequest{})
		if err != nil {
			return err
		}
		longest := cmp.Or(time.Duration(cluster.Config.Tokens.MaxLifespan)*time.Second, longestLifespan)
		if lifespan > longest {
			return api.Errorf(api.CodeInvalidOption, "max_token_lifespan allows %.0f seconds", longest.Seconds())
		}
		token, err := conn.Token(ctx, username, cmp.Or(lifespan, min(client.DefaultLifespan, longest)))
		if err == nil {
			fmt.Fprintf(s.env.Stdout, "SLURM_JWT=%s\n", token)
		}
		return err
	})
	return nil
}

func parseLifespan(text string) (time.Duration, error) {
	if strings.EqualFold(text, "infinite") || strings.EqualFold(text, "unlimited") {
		return longestLifespan, nil
	}
	seconds, err := strconv.ParseInt(text, 10, 32)
	if err != nil || seconds <= 0 {
		return 0, fmt.Errorf("invalid lifespan %q: give a number of seconds, or infinite", text)
	}
	return time.Duration(seconds) * time.Second, nil
}
