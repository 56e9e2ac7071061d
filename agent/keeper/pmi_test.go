package keeper

import (
	"testing"

	hub "github.com/sluice-hpc/sluice/internal/pmi"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

func TestAClientThatReadsNothingLosesPMI(t *testing.T) {
	for backlog, heard := range map[int]bool{1: true, 2*hub.MaxStoreBytes>>20 + 1: false} {
		s := &step{launch: &stepio.Launch{Tasks: make([]stepio.Task, 1), PMI: &stepio.PMI{Size: 1}}}
		s.pmi = newPMIServer(s)
		mebibyte := make([]byte, 1<<20)
		for range backlog {
			s.outbox.Add(stepio.Record{Kind: stepio.KindPMI, Data: mebibyte})
		}
		before := s.outbox.Backlog()
		s.receivePMI(hub.Message{Kind: hub.KindBarrier}.Encode()) // No task is at one, so a server that hears it complains.
		if complained := s.outbox.Backlog() > before; complained != heard {
			t.Errorf("with %d MiB unread, whether the message was heard is %v", backlog, complained)
		}
	}
}
