package bus

import (
	"github.com/nats-io/jwt/v2"

	"github.com/sluice-hpc/sluice/internal/denial"
	"github.com/sluice-hpc/sluice/internal/identity"
)

func failedLogin(request *jwt.AuthorizationRequestClaims, cause error) denial.Denial {
	claimed, reason := identity.Explain(request.ConnectOptions.Token, cause)
	return denial.Denial{Host: request.ClientInformation.Host, User: claimed, Reason: reason}
}
