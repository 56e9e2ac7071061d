package restd

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// failure is an error of the API's own, with its status in the old versions and in the new.
type failure struct {
	slurmdata.Problem
	old, modern int
}

func unparsable(format string, args ...any) error {
	problem := slurmdata.Problem{Number: slurmdata.FailedParsing, Text: "Failure during parsing", Description: fmt.Sprintf(format, args...)}
	return &failure{problem, http.StatusBadRequest, http.StatusBadRequest}
}

func badQuery(oldStatus int, format string, args ...any) error {
	problem := slurmdata.Problem{Number: slurmdata.InvalidQuery, Text: "Query empty or not RFC7320 compliant", Description: fmt.Sprintf(format, args...)}
	return &failure{problem, oldStatus, http.StatusBadRequest}
}

// missing is for a path that names what is not there.
func missing(refusal *api.Error, format string, args ...any) error {
	problem := slurmdata.ProblemOf(refusal)
	problem.Description = fmt.Sprintf(format, args...)
	return &failure{problem, http.StatusInternalServerError, http.StatusNotFound}
}

// nothingFound is accounting's way with that: an error with the given status in the old versions, and a warning in the new.
func (c *call) nothingFound(oldStatus int) error {
	if !c.version.Old() {
		c.warn("Nothing found with query")
		return nil
	}
	return &failure{Problem: slurmdata.Problem{Number: slurmdata.NothingFound, Text: "Nothing found with query", Description: "Nothing found"}, old: oldStatus}
}

// present gives an error its status. Slurm 22.05 has 500 for whatever the controller refuses.
func (c *call) present(err error) (int, slurmdata.Problem) {
	var (
		own  *failure
		door *front.Error
	)
	switch {
	case errors.As(err, &own) && c.version.Old():
		return own.old, own.Problem
	case errors.As(err, &own):
		return own.modern, own.Problem
	case errors.As(err, &door) && door.Status == http.StatusUnauthorized:
		return door.Status, slurmdata.Problem{Number: slurmdata.BadToken, Text: "Protocol authentication error", Description: door.Text}
	case errors.As(err, &door):
		return door.Status, slurmdata.Problem{Number: slurmdata.InvalidQuery, Text: http.StatusText(door.Status), Description: door.Text}
	case c.version.Old() && !api.HasCode(err, api.CodeTooLarge):
		return http.StatusInternalServerError, slurmdata.ProblemOf(err)
	}
	return front.Status(err), slurmdata.ProblemOf(err)
}
