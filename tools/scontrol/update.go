package scontrol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/timespec"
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

func (s *session) updateJobs(ctx context.Context, settings settings) error {
	var byName api.JobFilter
	if user, given := settings.take(keyUser); given {
		name, known := cli.UserName(user)
		if !known {
			return cli.Failf("Invalid UserID: %s\nRequest aborted", user)
		}
		byName.Users = []string{name}
	}
	list, byID := settings.take(keyJobID)
	if !byID {
		name, _ := settings.take(keyJobName)
		byName.Names = []string{name}
	}
	set, err := jobChanges(settings, time.Now())
	if err != nil {
		return err
	}
	send := func(conn *client.Client, filter api.JobFilter) (*api.ChangeReply, error) {
		return conn.UpdateJobs(ctx, api.UpdateJobsRequest{Filter: filter, Set: set})
	}
	if byID {
		s.change(ctx, s.byID([]string{list}, api.JobFilter{}), send)
	} else if s.change(ctx, []api.JobFilter{byName}, send) == 0 {
		return fmt.Errorf("No jobs with name '%s'", byName.Names[0])
	}
	return nil
}

func jobChanges(settings settings, now time.Time) (map[string]api.Value, error) {
	set, err := settings.knownChanges(jobspec.KeyNames())
	if err != nil {
		return nil, err
	}
	return set, inUnixTime(set, now, "StartTime", "EligibleTime", "EndTime", "Deadline")
}

// inUnixTime reads times here, because they are meant in the user's time zone.
func inUnixTime(set map[string]api.Value, now time.Time, keys ...string) error {
	for _, key := range keys {
		if text := set[key]; text != "" {
			moment, err := timespec.ParseMoment(string(text), now)
			if err != nil {
				return cli.Failf("Invalid time specification: %s=%s", key, text)
			}
			set[key] = api.Value(strconv.FormatInt(moment.Unix(), 10))
		}
	}
	return nil
}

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

func partitionKeys() []string {
	return []string{
		"State", "Nodes", "Default", "Hidden", "MaxTime", "DefaultTime", "OverTimeLimit", "MinNodes", "MaxNodes",
		"MaxCPUsPerNode", "DefMemPerCPU", "DefMemPerNode", "MaxMemPerCPU", "MaxMemPerNode", "Priority", "PriorityTier",
		"PriorityJobFactor", "OverSubscribe", "Shared", "LLN", "RootOnly", "DisableRootJobs", "AllowGroups", "AllowAccounts",
		"DenyAccounts", "AllowQos", "DenyQos", "Alternate", "PreemptMode", "GraceTime", "QOS", "ReqResv", "TRESBillingWeights",
		"SuspendTime", "SuspendTimeout", "ResumeTimeout", "SpendingCap",
	}
}

func (s *session) setPartition(ctx context.Context, settings settings, create bool) error {
	name, _ := settings.take(keyPartition)
	set := settings.changes(partitionKeys())
	switch {
	case create && strings.EqualFold(name, "default"):
		return errors.New(`PartitionName cannot be "DEFAULT".`)
	case !create && len(set) == 0:
		return errors.New("No changes specified")
	}
	s.ask(ctx, choose(create, "Error creating the partition", labelUpdate), func(conn *client.Client) error {
		return conn.UpdatePartition(ctx, api.UpdatePartitionRequest{Name: name, Create: create, Set: set})
	})
	return nil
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
