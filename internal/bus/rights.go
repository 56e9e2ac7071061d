package bus

import (
	"fmt"
	"time"

	"github.com/nats-io/jwt/v2"

	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/stepio"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

// maxSubscriptions bounds the server's memory for one user's connection.
const maxSubscriptions = 1000

// grantRights fills in the account that who joins, and the subjects that it may use there. The
// grant has no expiry, since that would cut a connection that outlives its token.
func grantRights(grant *jwt.UserClaims, who identity.Principal) error {
	grant.Name, grant.Audience = connectionName(who), clusterAccount
	switch who.Role {
	case identity.RoleUser:
		grant.Subs = maxSubscriptions
		grant.Pub.Allow.Add(api.RequestSubject(who.Name, "*"), stepio.SubjectPrefix+"*."+api.EscapeName(who.Name)+".*")
		grant.Sub.Allow.Add(api.InboxPrefix(who.Name)+".>", api.JobChangesSubject(who.Name))
	case identity.RoleAgent:
		grant.Pub.Allow.Add(nodeapi.RequestSubject(who.Name, "*"), telemetry.Subject(who.Name))
		grant.Sub.Allow.Add(nodeapi.InboxPrefix(who.Name)+".>", nodeapi.OrdersSubject(who.Name))
		// An agent hears users' requests to its own node, and may answer each once.
		grant.Sub.Allow.Add(stepio.SubjectPrefix + api.EscapeName(who.Name) + ".*.*")
		grant.Resp = &jwt.ResponsePermission{MaxMsgs: 1, Expires: time.Minute}
	case identity.RoleService:
	case identity.RoleLog:
		grant.Audience = logAccount
	default:
		return fmt.Errorf("unknown role %q", who.Role)
	}
	return nil
}
