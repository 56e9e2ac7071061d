package accounting

import (
	"cmp"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxRevokedBytes bounds a user's name and a token's id.
const maxRevokedBytes = 256

type revoke struct {
	Asked
	body api.RevokeRequest
}

func readRevoke(call *rpc.Call) (decider, error) {
	r := new(revoke)
	return r, r.read(call, &r.body, &r.body.Key)
}

func (r *revoke) Decide(state *cluster.State, round *writer.Round) {
	if round.Repeat(r.Request, &api.RevokeReply{}) {
		return
	}
	revocation := api.Revocation{User: cmp.Or(r.body.User, r.By.User), ID: r.body.ID, Time: r.body.Until}
	if revocation.ID == "" {
		revocation.Time = time.Now().Unix() // Log time stands still on a quiet cluster.
	}
	switch {
	case revocation.User != r.By.User && !state.Rights(r.By.User).Admin():
		r.Refuse(api.ErrAccessDenied.WithDetail("only administrators may revoke another user's tokens"))
	case len(revocation.User)+len(revocation.ID) > maxRevokedBytes || revocation.Time <= 0:
		r.Refuse(api.Errorf(api.CodeBadRequest, `Invalid request: "id" needs "until", and has at most %d bytes with "user"`, maxRevokedBytes))
	case state.Revoked(revocation.User, revocation.ID):
		round.Answer(r, &api.RevokeReply{Already: true})
	case revocation.ID != "" && state.Revocations(revocation.User) >= api.MaxRevocations:
		r.Refuse(api.Errorf(api.CodeTooLarge, "%d of the user's tokens are revoked one by one; revoke them all instead", api.MaxRevocations))
	default:
		round.Add(&events.TokensRevoked{Revocation: revocation, By: r.By})
		round.Remember(r.Request, &api.RevokeReply{})
		round.Answer(r, &api.RevokeReply{})
	}
}
