package scontrol

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

func nodeKeys() []string {
	return []string{"State", "Reason", "Weight", "AvailableFeatures", "ActiveFeatures", "Features", "Comment", "Extra", "NodeAddr", "NodeHostname"}
}

func (s *session) updateNodes(ctx context.Context, settings settings) error {
	nodes, _ := settings.take(keyNode)
	set, err := nodeChanges(settings)
	if err != nil {
		return err
	}
	s.ask(ctx, labelUpdate, func(conn *client.Client) error {
		return conn.UpdateNodes(ctx, api.UpdateNodesRequest{Nodes: nodes, Set: set})
	})
	return nil
}

func (s *session) changeNodeList(ctx context.Context, settings settings, request api.UpdateNodesRequest) error {
	request.Nodes, _ = settings.take(keyNode)
	request.Set = settings.changes(nil)
	s.ask(ctx, choose(request.Create, "Error creating node(s)", "Error deleting node(s)"), func(conn *client.Client) error { return conn.UpdateNodes(ctx, request) })
	return nil
}

func nodeChanges(settings settings) (map[string]api.Value, error) {
	set, err := settings.knownChanges(nodeKeys())
	if err != nil {
		return nil, err
	}
	// Slurm drops the quotes that a shell has left round a reason.
	if reason, given := set["Reason"]; given {
		set["Reason"] = api.Value(strings.Trim(string(reason), `"`))
	}
	if typed, given := set["State"]; given {
		outOfService := []string{"DOWN", "DRAIN", "FAIL"}
		state, _ := complete(append([]string{"IDLE", "RESUME", "UNDRAIN", "POWER_UP", "POWER_DOWN", "POWER_DOWN_ASAP"}, outOfService...), string(typed))
		if slices.Contains(outOfService, state) && strings.TrimSpace(string(set["Reason"])) == "" {
			return nil, cli.Failf("You must specify a reason when DOWNING or DRAINING a node. Request denied")
		}
		set["State"] = api.Value(state)
	}
	return set, nil
}
