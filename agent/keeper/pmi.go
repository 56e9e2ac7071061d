package keeper

import (
	"github.com/sluice-hpc/sluice/agent/pmi"
	hub "github.com/sluice-hpc/sluice/internal/pmi"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// newPMIServer serves the step's tasks on this node, and reaches the other nodes through its client.
func newPMIServer(s *step) *pmi.Server {
	l := s.launch
	step := pmi.Step{Name: Getenv(l.Tasks[0].Env, "PMI_JOBID"), Size: max(l.PMI.Size, len(l.Tasks)), Local: len(l.Tasks), Mapping: l.PMI.Mapping}
	return pmi.NewServer(step, func(data []byte) { s.outbox.Add(stepio.Record{Kind: stepio.KindPMI, Data: data}) })
}

// receivePMI ends the service for a client that answers barriers which it has not read, since each answer
// lets the tasks add to the outbox.
func (s *step) receivePMI(data []byte) {
	if s.outbox.Backlog() > 2*hub.MaxStoreBytes {
		s.pmi.Close()
		return
	}
	s.pmi.Receive(data)
}
