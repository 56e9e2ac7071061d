package client

import (
	"context"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Accounts returns the accounts, users, associations and QOS that the user may see.
func (c *Client) Accounts(ctx context.Context) (*api.AccountsReply, error) {
	return ask[api.AccountsReply](ctx, c, api.OpAccounts, &api.AccountsRequest{})
}

// ChangeAccounts makes all of a request's changes to those records, or none.
func (c *Client) ChangeAccounts(ctx context.Context, request api.ChangeAccountsRequest) (*api.ChangeAccountsReply, error) {
	return ask[api.ChangeAccountsReply](ctx, c, api.OpChangeAccounts, &request)
}

// Shares says how associations stand in the fair-share tree.
func (c *Client) Shares(ctx context.Context, request api.SharesRequest) (*api.SharesReply, error) {
	return ask[api.SharesReply](ctx, c, api.OpShares, &request)
}

// UpdateReservation creates, changes or deletes a reservation, and returns its name. It is for operators.
func (c *Client) UpdateReservation(ctx context.Context, request api.UpdateReservationRequest) (name string, err error) {
	var reply api.UpdateReservationReply
	err = c.Call(ctx, api.OpUpdateReservation, &request, &reply)
	return reply.Name, err
}

// Presets returns the user's saved workloads and glidein pools, or for an administrator everyone's.
func (c *Client) Presets(ctx context.Context, all bool) (*api.PresetsReply, error) {
	return ask[api.PresetsReply](ctx, c, api.OpPresets, &api.PresetsRequest{All: all})
}

// SavePreset adds, replaces or deletes one.
func (c *Client) SavePreset(ctx context.Context, request api.SavePresetRequest) error {
	return c.Call(ctx, api.OpSavePreset, &request, &api.Empty{})
}
