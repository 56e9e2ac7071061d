package client

import (
	"context"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Cancel cancels or signals jobs.
func (c *Client) Cancel(ctx context.Context, request api.CancelRequest) (*api.ChangeReply, error) {
	return ask[api.ChangeReply](ctx, c, api.OpCancel, &request)
}

// Control holds, releases or requeues jobs.
func (c *Client) Control(ctx context.Context, request api.ControlRequest) (*api.ChangeReply, error) {
	return ask[api.ChangeReply](ctx, c, api.OpControl, &request)
}

// UpdateJobs changes jobs, as "scontrol update job" does.
func (c *Client) UpdateJobs(ctx context.Context, request api.UpdateJobsRequest) (*api.ChangeReply, error) {
	return ask[api.ChangeReply](ctx, c, api.OpUpdateJobs, &request)
}

// UpdateNodes drains, resumes or otherwise changes nodes. It is for administrators.
func (c *Client) UpdateNodes(ctx context.Context, request api.UpdateNodesRequest) error {
	return c.Call(ctx, api.OpUpdateNodes, &request, &api.Empty{})
}

// UpdatePartition creates, changes or deletes a partition. It is for administrators.
func (c *Client) UpdatePartition(ctx context.Context, request api.UpdatePartitionRequest) error {
	return c.Call(ctx, api.OpUpdatePartition, &request, &api.Empty{})
}

// Reconfigure makes the cluster read its configuration files again. It is for administrators.
func (c *Client) Reconfigure(ctx context.Context) error {
	return c.Call(ctx, api.OpReconfigure, &api.ReconfigureRequest{}, &api.Empty{})
}
