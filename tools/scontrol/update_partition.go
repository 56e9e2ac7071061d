package scontrol

import (
	"context"
	"errors"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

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
