package bus

import (
	"errors"

	"github.com/nats-io/jwt/v2"

	"github.com/sluice-hpc/sluice/internal/admission"
	"github.com/sluice-hpc/sluice/internal/denial"
	"github.com/sluice-hpc/sluice/internal/identity"
)

func failedLogin(request *jwt.AuthorizationRequestClaims, cause error) denial.Denial {
	var refusal admission.Refusal
	if given := new(admission.Refusal); errors.As(cause, &given) {
		refusal = *given
	} else {
		refusal.Claimed, refusal.Reason = identity.Explain(request.ConnectOptions.Token, cause)
	}
	return denial.Denial{Host: request.ClientInformation.Host, User: refusal.Claimed, Reason: refusal.Reason}
}

// explained returns err if it is a gateway's verdict, and nil if none was to be had.
func explained(err error) error {
	if errors.As(err, new(*admission.Refusal)) {
		return err
	}
	return nil
}
