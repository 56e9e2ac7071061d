//go:build cgo

package gpu

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/sluice-hpc/sluice/agent/cpuset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// library is shared by a process's agents. It loads libnvidia-ml.so.1 only when it is initialised.
var library = sync.OnceValue(func() nvml.Interface { return nvml.New() })

// driver is NVML.
type driver struct {
	nvml.Interface
	guard *guard
	// capabilities is the folder in which the driver names the device files of MIG instances.
	capabilities string
}

// nvidiaCard is one GPU.
type nvidiaCard struct {
	*driver
	device nvml.Device
	uuid   string
	minor  int

	// cutting is held while the GPU's instances change.
	cutting sync.Mutex

	mutex sync.Mutex
	xids  []uint32
	// sampled is the driver's time of the last sample of a process.
	sampled uint64
}

func (s *Set) addNvidia(g *guard) {
	s.addDriver(&driver{library(), g, "/proc/driver/nvidia/capabilities"})
}

func (s *Set) addDriver(d *driver) {
	type discovery struct {
		cards []*nvidiaCard
		found []api.FoundGPU
	}
	all, err := within(slowFactor*d.guard.patience, func() (all discovery, err error) {
		if err = failure(d.Init()); err == nil {
			all.cards, all.found, err = d.discover()
		}
		return all, err
	})
	if err != nil && !errors.Is(err, nvml.ERROR_LIBRARY_NOT_FOUND) {
		d.guard.log.Warn("not all NVIDIA GPUs could be found", "error", err)
	}
	for i, c := range all.cards {
		s.add(all.found[i], c)
	}
	if len(all.cards) > 0 {
		s.stop = d.watch(all.cards, s.Alarms)
	}
}

// failure is nil for success.
func failure(result nvml.Return) error {
	switch result {
	case nvml.SUCCESS:
		return nil
	case nvml.ERROR_GPU_IS_LOST:
		return errLost
	}
	return result
}

// has must come before any call that an old driver may lack, since such a call would end the process.
func (d *driver) has(symbols ...string) bool {
	return !slices.ContainsFunc(symbols, func(symbol string) bool { return d.Extensions().LookupSymbol(symbol) != nil })
}

// discover returns the GPUs that answer, and says which do not.
func (d *driver) discover() (cards []*nvidiaCard, found []api.FoundGPU, err error) {
	count, result := d.DeviceGetCount()
	errs := []error{failure(result)}
	for i := range count {
		if c, gpu, err := d.describe(i); err != nil {
			errs = append(errs, fmt.Errorf("GPU %d: %w", i, err))
		} else {
			cards, found = append(cards, c), append(found, gpu)
		}
	}
	for i, links := range d.links(cards) {
		found[i].Links = links
	}
	return cards, found, errors.Join(errs...)
}

func (d *driver) describe(index int) (*nvidiaCard, api.FoundGPU, error) {
	device, result := d.DeviceGetHandleByIndex(index)
	if result != nvml.SUCCESS {
		return nil, api.FoundGPU{}, failure(result)
	}
	uuid, noUUID := device.GetUUID()
	name, noName := device.GetName()
	minor, noMinor := device.GetMinorNumber()
	if err := errors.Join(failure(noUUID), failure(noName), failure(noMinor)); err != nil {
		return nil, api.FoundGPU{}, err
	}
	c := &nvidiaCard{driver: d, device: device, uuid: uuid, minor: minor}
	found := api.FoundGPU{Vendor: api.Nvidia, UUID: uuid, Model: modelName(name), File: fmt.Sprint("/dev/nvidia", minor), Cores: c.cores()}
	if memory, result := device.GetMemoryInfo(); result == nvml.SUCCESS {
		found.Mem = int64(memory.Total >> 20)
	}
	return c, found, c.describeMIG(&found)
}

func (c *nvidiaCard) cores() []int {
	const mostCPUs = 4096
	if !c.has("nvmlDeviceGetCpuAffinity") {
		return nil
	}
	words, _ := c.device.GetCpuAffinity(mostCPUs) // Without it, no CPU is nearer than another.
	var ids []int
	for i, word := range words {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, i*bits.UintSize+bits.TrailingZeros(word))
		}
	}
	return cpuset.Detect().Cores(ids)
}

// links counts the NVLinks between each two GPUs. Links to a switch lead to every GPU alike, and count for none.
func (d *driver) links(cards []*nvidiaCard) [][]int {
	if !d.has("nvmlDeviceGetNvLinkState", "nvmlDeviceGetNvLinkRemotePciInfo") {
		return nil
	}
	address := func(pci nvml.PciInfo) [3]uint32 { return [3]uint32{pci.Domain, pci.Bus, pci.Device} }
	places := map[[3]uint32]int{}
	for i, c := range cards {
		if pci, result := c.device.GetPciInfo(); result == nvml.SUCCESS {
			places[address(pci)] = i
		}
	}
	all := make([][]int, len(cards))
	for i, c := range cards {
		for link := range nvml.NVLINK_MAX_LINKS {
			if state, result := c.device.GetNvLinkState(link); result != nvml.SUCCESS || state != nvml.FEATURE_ENABLED {
				continue
			}
			remote, result := c.device.GetNvLinkRemotePciInfo(link)
			if peer, isGPU := places[address(remote)]; result == nvml.SUCCESS && isGPU && peer != i {
				if all[i] == nil {
					all[i] = make([]int, len(cards))
				}
				all[i][peer]++
			}
		}
	}
	return all
}
