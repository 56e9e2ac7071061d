package agent

import (
	"errors"
	"testing"

	"github.com/sluice-hpc/sluice/agent/batch"
	"github.com/sluice-hpc/sluice/agent/gpu"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

func TestAGPUIsNotRepartitionedForAJobThatHasLeft(t *testing.T) {
	step := nodeapi.RunID{Job: 1}.ForStep(0)
	launch := &nodeapi.Launch{Job: api.Job{Shares: []api.Share{{Node: "n1", Gres: []api.Grant{{Name: api.GPU, Count: 1}}}}}}
	instances := api.Gres{Name: api.GPU, Type: "1g.5gb", Flags: []string{api.GresDynamic}, Devices: []api.Device{{UUID: "a", Part: &api.GPUPart{Of: 1}}}}
	// The machine has no such GPU, so each attempt to cut it shows as a fault.
	for holder, attempts := range map[uint64]int{1: 1, 2: 0} {
		h := &hardware{gpus: &gpu.Set{}}
		h.orders.Store(&nodeapi.Orders{Gres: []api.Gres{instances}, Allocations: []nodeapi.Allocation{{RunID: nodeapi.RunID{Job: holder}}}})
		if _, err := h.provide(&batch.Node{Name: "n1"}, step, launch); !errors.Is(err, errTryAgain) || len(h.unlogged()) != attempts {
			t.Errorf("while job %d holds the node: got %v, and the reports %+v", holder, err, h.unlogged())
		}
	}
}
