package policy

import "github.com/sluice-hpc/sluice/schemas/api"

// Refusals in Slurm's words.
var (
	ErrAccount = &api.Error{Code: api.CodeInvalidAccount, Message: "Invalid account or account/partition combination specified"}
	ErrQOS     = &api.Error{Code: api.CodeInvalidQOS, Message: "Invalid qos specification"}
)

// Refusal is the answer to a job that is turned away for the breach. sbatch prints the reason on a line of its own.
func (b *Breach) Refusal() *api.Error {
	return &api.Error{
		Code: api.CodeAccountingPolicy, Detail: b.Reason,
		Message: "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)",
	}
}
