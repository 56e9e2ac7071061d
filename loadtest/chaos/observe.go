package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/credential"
)

// recoveryPatience is how long a healed part may take to be ready. Other lanes' faults delay it.
const recoveryPatience = 2 * time.Minute

func (d *deployment) ready(ctx context.Context, r role) error {
	return each(d.parts[r], func(p *part) error {
		_, err := p.get(ctx, "/readyz")
		return err
	})
}

// awaitWhole waits until every part of a role is ready, and for the bus until no replica lags.
func (d *deployment) awaitWhole(ctx context.Context, r role) error {
	err := eventually(ctx, recoveryPatience, func() error {
		if err := d.ready(ctx, r); err != nil || r != roleBus {
			return err
		}
		replicas, err := d.replicas(ctx)
		if err != nil {
			return err
		}
		for _, peer := range replicas.Replicas {
			if !peer.Current {
				return fmt.Errorf("the log's replica on %s is behind", peer.Name)
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("no recovery: %w", err)
	}
	return nil
}

// leader returns the active instance of a service, or the bus server that leads the log.
func (d *deployment) leader(ctx context.Context, r role) (*part, error) {
	if r == roleBus {
		replicas, err := d.replicas(ctx)
		if err != nil {
			return nil, err
		}
		for i, p := range d.parts[r] {
			if replicas.Leader == fmt.Sprintf("sluice-%d", i+1) {
				return p, nil
			}
		}
	}
	for _, p := range d.parts[r] {
		if !slices.Contains(services, r) {
			break
		}
		if metrics, _ := p.get(ctx, "/metrics"); strings.Contains(metrics, fmt.Sprintf("\nsluice_service_active{service=%q} 1\n", r)) {
			return p, nil
		}
	}
	return nil, fmt.Errorf("no %s leads", r)
}

// replicas asks the bus about the log, on a connection that no earlier fault has touched.
func (d *deployment) replicas(ctx context.Context) (*jetstream.ClusterInfo, error) {
	cred, err := credential.LoadServer(d.credential("server"))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*probeTimeout)
	defer cancel()
	conn, err := cred.ConnectLog(ctx, "chaos")
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, eventlog.StreamName)
	if err != nil {
		return nil, fmt.Errorf("ask about the log: %w", err)
	}
	if info := stream.CachedInfo().Cluster; info != nil && info.Leader != "" && len(info.Replicas) == busServers-1 {
		return info, nil
	}
	return nil, errors.New("the log lacks a leader or a replica")
}
