package relay

import (
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// Serials remembers each sender's latest batch.
type Serials map[string]uint64

// Seen reports whether a batch is a repeat.
func (s Serials) Seen(batch stepio.Batch) bool { return batch.Serial <= s[batch.Sender] }

// Note records a batch, unless it is from one sender too many.
func (s Serials) Note(batch stepio.Batch) error {
	if refusal := api.CheckClient(batch.Sender); refusal != nil {
		return refusal
	}
	if _, known := s[batch.Sender]; !known && len(s) >= stepio.MaxSenders {
		return api.Errorf(api.CodeTooLarge, "a step takes input from at most %d clients", stepio.MaxSenders)
	}
	s[batch.Sender] = batch.Serial
	return nil
}
