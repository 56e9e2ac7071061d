package agent

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice-hpc/sluice/agent/batch"
	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/agent/gpu"
	"github.com/sluice-hpc/sluice/agent/mps"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// hardware gets a node's devices ready for runs, and gathers what the cluster must hear of them. It
// is safe for concurrent use.
type hardware struct {
	gpus *gpu.Set
	mps  mps.Daemons
	log  *slog.Logger
	// orders are the newest, set by the main loop.
	orders atomic.Pointer[nodeapi.Orders]
	noMPS  sync.Once

	mutex sync.Mutex
	// reports wait until they are in the log. news tells the main loop of them.
	reports []nodeapi.DeviceReport
	news    chan struct{}
}

func (h *hardware) report(report nodeapi.DeviceReport) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if (report.Fault == "" || !slices.Contains(h.reports, report)) && len(h.reports) < nodeapi.MaxReports {
		h.reports = append(h.reports, report)
	}
	h.wake()
}

func (h *hardware) wake() {
	select {
	case h.news <- struct{}{}:
	default:
	}
}

func (h *hardware) unlogged() []nodeapi.DeviceReport {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return slices.Clone(h.reports)
}

// logged drops the oldest reports.
func (h *hardware) logged(count int) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.reports = slices.Delete(h.reports, 0, count)
}

// indexOf is the lowest Index among the node's devices on a GPU, or else api.NoDevice.
func indexOf(all []api.Gres, uuid string) int {
	lowest := api.NoDevice
	for _, g := range all {
		for _, device := range g.Devices {
			if device.UUID == uuid && (lowest == api.NoDevice || device.Index < lowest) {
				lowest = device.Index
			}
		}
	}
	return lowest
}

// alarm passes over a GPU that is in the machine and not in the node.
func (h *hardware) alarm(a gpu.Alarm) {
	if index := indexOf(h.orders.Load().Gres, a.UUID); index != api.NoDevice {
		h.report(nodeapi.DeviceReport{Device: index, Fault: a.Cause})
	}
}

// checkFiles reports the first device of gres.conf that is not there.
func (h *hardware) checkFiles(orders *nodeapi.Orders) {
	for _, g := range orders.Gres {
		for _, device := range g.Devices {
			for _, file := range device.Files {
				if _, err := os.Stat(file); err != nil && device.UUID == "" && !orders.TrustConfig {
					h.report(nodeapi.DeviceReport{Device: api.NoDevice, Fault: fmt.Sprintf("gres/%s: %s is missing", g.Name, file)})
					return
				}
			}
		}
	}
}

// provide returns the devices for a script or a step, once they are ready for it.
func (h *hardware) provide(node *batch.Node, run nodeapi.RunID, launch *nodeapi.Launch) (*confine.Devices, error) {
	all := h.orders.Load().Gres
	grants, _ := node.Grants(launch)
	for _, grant := range grants {
		var err error
		if all, err = h.arrange(all, run, grant); err != nil {
			return nil, err
		}
	}
	devices := node.Devices(launch, all)
	if i := slices.IndexFunc(grants, func(g api.Grant) bool { return g.Name == api.MPS }); i >= 0 && devices != nil {
		return devices, h.joinMPS(devices, launch.Job.Owner, all, grants[i])
	}
	return devices, nil
}

// arrange cuts a GPU up, or makes it whole, where the node's configuration leaves that to jobs. It
// returns all with the instances that there now are. A GPU that will not change has failed, and its
// job is about to be requeued.
func (h *hardware) arrange(all []api.Gres, run nodeapi.RunID, grant api.Grant) ([]api.Gres, error) {
	isDynamic := func(g api.Gres) bool { return slices.Contains(g.Flags, api.GresDynamic) }
	resource, device := gres.Find(all, grant)
	if device == nil || !gres.OnGPU(grant) || !slices.ContainsFunc(all, func(g api.Gres) bool { return isDynamic(g) && indexOf([]api.Gres{g}, device.UUID) >= 0 }) {
		return all, nil
	}
	if !slices.ContainsFunc(h.orders.Load().Allocations, func(a nodeapi.Allocation) bool { return a.RunID == run.Attempt() }) {
		return nil, errTryAgain // The job ended while it was being prepared, and the GPU may be another's by now.
	}
	profile, index := "", indexOf(all, device.UUID)
	if isDynamic(*resource) {
		profile = resource.Type
	}
	instances, changed, err := h.gpus.Cut(device.UUID, profile)
	if err == nil && profile != "" && len(instances) < device.Part.Of {
		err = fmt.Errorf("it has %d instances, and not %d", len(instances), device.Part.Of)
	}
	if err != nil {
		h.report(nodeapi.DeviceReport{Device: index, Fault: "it could not be repartitioned: " + err.Error()})
		return nil, errTryAgain
	}
	if changed {
		h.report(nodeapi.DeviceReport{Device: index, Profile: profile})
	}
	return withInstances(all, profile, device.UUID, instances), nil
}

// withInstances fills in what could not be known of a GPU's instances before they were made.
func withInstances(all []api.Gres, profile, uuid string, instances []api.MIGInstance) []api.Gres {
	all = slices.Clone(all)
	for i := range all {
		all[i].Devices = slices.Clone(all[i].Devices)
		for j := range all[i].Devices {
			if d := &all[i].Devices[j]; profile != "" && all[i].Type == profile && d.UUID == uuid && d.Selector == "" {
				d.Selector, d.Files = instances[d.Part.Place].UUID, slices.Concat(d.Files, instances[d.Part.Place].Files)
			}
		}
	}
	return all
}

func (h *hardware) joinMPS(devices *confine.Devices, owner api.Owner, all []api.Gres, grant api.Grant) error {
	own := &devices.GPUs[0]
	selector := own.Selector
	_, device := gres.Find(all, grant)
	if device != nil && device.UUID != "" && device.Part == nil {
		selector = device.UUID
	}
	variable, err := h.mps.Ensure(mps.Key{UID: owner.UID, GID: owner.GID, Device: grant.Device}, selector)
	switch {
	case errors.Is(err, mps.ErrNoProgram):
		h.noMPS.Do(func() { h.log.Warn("jobs that ask for MPS run without its daemon", "cause", err) })
		return nil
	case err != nil:
		return err
	}
	// A client numbers GPUs as its daemon does, which sees only the one.
	own.Selector, devices.Env = "0", append(devices.Env, variable)
	return nil
}

// stopUnusedMPS stops the daemons whose user has no job with a part of their GPU.
func (h *hardware) stopUnusedMPS() {
	err := h.mps.KeepOnly(func(key mps.Key) bool {
		return slices.ContainsFunc(h.orders.Load().Allocations, func(a nodeapi.Allocation) bool {
			return a.Owner.UID == key.UID && a.Owner.GID == key.GID &&
				slices.ContainsFunc(a.Gres, func(g api.Grant) bool { return g.Name == api.MPS && g.Device == key.Device })
		})
	})
	if err != nil {
		h.log.Warn("an MPS daemon may not have stopped", "error", err)
	}
}
