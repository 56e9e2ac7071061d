package reconcile

import "github.com/sluice-hpc/sluice/schemas/nodeapi"

//go:generate go tool msgp -file record.go -o msgp_gen.go -io=false -tests=false

// Record is an entry in the agent's journal. Fields are added, and never changed.
type Record struct {
	// Sequence is that of the newest orders. Older ones could bring back a forgotten run.
	Sequence  uint64          `msg:"sequence"`
	Claims    []Claim         `msg:"claims,omitempty"`
	Forgotten []nodeapi.RunID `msg:"forgotten,omitempty"`
}

// Claim says that the node has taken a run on, and must not do so again.
type Claim struct {
	RunID nodeapi.RunID `msg:"run_id"`
	// Epoch is that of the keeper that the run was meant for.
	Epoch uint64 `msg:"epoch,omitempty"`
	// End is set in place of Epoch for a run that ended without reaching a keeper.
	End *nodeapi.RunEnd `msg:"end,omitempty"`
}
