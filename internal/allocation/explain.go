package allocation

import (
	"errors"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Explain prints a refusal's cause on a line of its own, as Slurm does, and returns the rest of it.
func Explain(env *cli.Env, err error) string {
	refusal, refused := errors.AsType[*api.Error](err)
	if !refused {
		return err.Error()
	}
	if refusal.Detail != "" {
		env.Errorf("%s", refusal.Detail)
	}
	return refusal.Message
}
