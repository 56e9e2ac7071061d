package scontrol

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const labelUpdate = "slurm_update error"

func (s *session) update(ctx context.Context, args []string) error {
	settings, err := parseSettings(args)
	if err != nil {
		return err
	}
	// A job's keys include Partition and NodeList, so the order matters.
	switch {
	case settings.has(keyJobID), settings.has(keyJobName):
		return s.updateJobs(ctx, settings)
	case settings.has(keyStep):
		return errLacking("update step")
	case settings.has(keyReservation):
		return s.setReservation(ctx, settings, false)
	case settings.has(keyNode):
		return s.updateNodes(ctx, settings)
	case settings.has(keyPartition):
		return s.setPartition(ctx, settings, false)
	default:
		return cli.Failf("No valid entity in update command\nInput line must include \"NodeName\", \"PartitionName\" or \"JobId\"")
	}
}

func (s *session) create(ctx context.Context, args []string) error {
	settings, err := parseSettings(args)
	switch {
	case err != nil:
		return err
	case settings.has(keyReservation):
		return s.setReservation(ctx, settings, true)
	case settings.has(keyNode):
		return s.changeNodeList(ctx, settings, api.UpdateNodesRequest{Create: true})
	case settings.has(keyPartition):
		return s.setPartition(ctx, settings, true)
	default:
		return fmt.Errorf("Invalid creation entity: %s", args[0])
	}
}

func (s *session) delete(ctx context.Context, args []string) error {
	settings, err := parseSettings(args)
	switch {
	case err != nil || len(settings) != 1:
		return errors.New("Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'")
	case settings.has(keyReservation):
		return s.deleteReservation(ctx, settings, args[0])
	case settings.has(keyNode):
		return s.changeNodeList(ctx, settings, api.UpdateNodesRequest{Delete: true})
	case !settings.has(keyPartition):
		return cli.Failf("Invalid deletion entity: %s", args[0])
	}
	name, _ := settings.take(keyPartition)
	s.ask(ctx, "delete_partition "+args[0], func(conn *client.Client) error {
		return conn.UpdatePartition(ctx, api.UpdatePartitionRequest{Name: name, Delete: true})
	})
	return nil
}
