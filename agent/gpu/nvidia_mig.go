//go:build cgo

package gpu

import (
	"errors"
	"fmt"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/sluice-hpc/sluice/agent/sysfile"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// size is a profile of GPU instance, with the profile of the compute instance that fills one.
type size struct {
	nvml.GpuInstanceProfileInfo
	name    string
	compute int
}

func profileName(sliceCount uint32, mebibytes uint64) string {
	return fmt.Sprintf("%dg.%dgb", sliceCount, (mebibytes+1023)/1024)
}

// sizes lists the GPU's profiles. Of those with one name, the first is the plain one.
func (c *nvidiaCard) sizes() (all []size) {
	computeProfiles := map[uint32]int{
		1: nvml.COMPUTE_INSTANCE_PROFILE_1_SLICE, 2: nvml.COMPUTE_INSTANCE_PROFILE_2_SLICE, 3: nvml.COMPUTE_INSTANCE_PROFILE_3_SLICE,
		4: nvml.COMPUTE_INSTANCE_PROFILE_4_SLICE, 6: nvml.COMPUTE_INSTANCE_PROFILE_6_SLICE, 7: nvml.COMPUTE_INSTANCE_PROFILE_7_SLICE,
		8: nvml.COMPUTE_INSTANCE_PROFILE_8_SLICE,
	}
	for id := range nvml.GPU_INSTANCE_PROFILE_COUNT {
		if info, result := c.device.GetGpuInstanceProfileInfo(id); result == nvml.SUCCESS && info.InstanceCount > 0 {
			all = append(all, size{info, profileName(info.SliceCount, info.MemorySizeMB), computeProfiles[info.SliceCount]})
		}
	}
	return all
}

// migMode reports whether the GPU can have instances, and whether it is set to.
func (c *nvidiaCard) migMode() (capable, on bool) {
	if !c.has("nvmlDeviceGetMigMode") {
		return false, false
	}
	mode, _, result := c.device.GetMigMode()
	return result == nvml.SUCCESS, result == nvml.SUCCESS && mode == nvml.DEVICE_MIG_ENABLE
}

func (c *nvidiaCard) describeMIG(found *api.FoundGPU) (err error) {
	var capable bool
	if capable, found.MIG = c.migMode(); !capable {
		return nil
	}
	for _, s := range c.sizes() {
		if !slices.ContainsFunc(found.Profiles, func(p api.MIGProfile) bool { return p.Name == s.name }) {
			found.Profiles = append(found.Profiles, api.MIGProfile{Name: s.name, Count: int(s.InstanceCount)})
		}
	}
	if found.MIG {
		found.Instances, err = c.instances()
	}
	return err
}

func (c *nvidiaCard) instances() (all []api.MIGInstance, err error) {
	most, result := c.device.GetMaxMigDeviceCount()
	for i := 0; i < most && result == nvml.SUCCESS; i++ {
		part, missing := c.device.GetMigDeviceHandleByIndex(i)
		if missing != nvml.SUCCESS {
			continue
		}
		uuid, noUUID := part.GetUUID()
		shape, noShape := part.GetAttributes()
		instance, noInstance := part.GetGpuInstanceId()
		compute, noCompute := part.GetComputeInstanceId()
		if err := errors.Join(failure(noUUID), failure(noShape), failure(noInstance), failure(noCompute)); err != nil {
			return nil, fmt.Errorf("MIG instance %d: %w", i, err)
		}
		all = append(all, api.MIGInstance{
			UUID: uuid, Profile: profileName(shape.GpuInstanceSliceCount, shape.MemorySizeMB), Files: c.accessFiles(instance, compute),
		})
	}
	return all, failure(result)
}

// accessFiles are the devices that a process must be able to open to use an instance.
func (c *nvidiaCard) accessFiles(instance, compute int) (files []string) {
	dir := fmt.Sprintf("%s/gpu%d/mig/gi%d", c.capabilities, c.minor, instance)
	for _, name := range []string{"access", fmt.Sprintf("ci%d/access", compute)} {
		var minor int
		if _, err := fmt.Sscanf(sysfile.Text(dir, name), "DeviceFileMinor: %d", &minor); err == nil {
			files = append(files, fmt.Sprint("/dev/nvidia-caps/nvidia-cap", minor))
		}
	}
	return files
}

func (c *nvidiaCard) cut(profile string) ([]api.MIGInstance, bool, error) {
	type outcome struct {
		instances []api.MIGInstance
		changed   bool
	}
	o, err := within(slowFactor*c.guard.patience, func() (o outcome, err error) {
		c.cutting.Lock()
		defer c.cutting.Unlock()
		if o.changed, err = c.arrange(profile); err == nil && profile != "" {
			o.instances, err = c.instances()
		}
		return o, err
	})
	if o.changed {
		c.guard.forgive(c.uuid) // What a GPU can measure depends on its mode.
	}
	return o.instances, o.changed, err
}

func (c *nvidiaCard) arrange(profile string) (changed bool, err error) {
	capable, on := c.migMode()
	if profile == "" && !on {
		return false, nil
	}
	if profile == "" {
		if err := c.clear(); err != nil {
			return true, err
		}
		return true, c.setMode(nvml.DEVICE_MIG_DISABLE)
	}
	var sizes []size
	if capable {
		sizes = c.sizes()
	}
	i := slices.IndexFunc(sizes, func(s size) bool { return s.name == profile })
	switch {
	case i < 0:
		return false, fmt.Errorf("it has no MIG profile %s", profile)
	case on && c.isFilledWith(sizes[i]):
		return false, nil
	case on:
		err = c.clear()
	default:
		err = c.setMode(nvml.DEVICE_MIG_ENABLE)
	}
	for made := uint32(0); err == nil && made < sizes[i].InstanceCount; made++ {
		err = c.create(sizes[i])
	}
	return true, err
}

func (c *nvidiaCard) isFilledWith(s size) bool {
	instances, err := c.instances()
	return err == nil && len(instances) == int(s.InstanceCount) &&
		!slices.ContainsFunc(instances, func(i api.MIGInstance) bool { return i.Profile != s.name })
}

func (c *nvidiaCard) setMode(mode int) error {
	activation, result := c.device.SetMigMode(mode)
	if err := errors.Join(failure(result), failure(activation)); err != nil {
		return fmt.Errorf("set its MIG mode: %w", err)
	}
	return nil
}

func (c *nvidiaCard) create(s size) error {
	instance, result := c.device.CreateGpuInstance(&s.GpuInstanceProfileInfo)
	if result == nvml.SUCCESS {
		var info nvml.ComputeInstanceProfileInfo
		if info, result = instance.GetComputeInstanceProfileInfo(s.compute, nvml.COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED); result == nvml.SUCCESS {
			_, result = instance.CreateComputeInstance(&info)
		}
	}
	if result != nvml.SUCCESS {
		return fmt.Errorf("create a MIG instance of %s: %w", s.name, failure(result))
	}
	return nil
}

// clear destroys every instance. The driver refuses for one that is in use.
func (c *nvidiaCard) clear() error {
	for _, s := range c.sizes() {
		instances, _ := c.device.GetGpuInstances(&s.GpuInstanceProfileInfo) // One that is missed fails the next step.
		for _, instance := range instances {
			if err := destroy(instance); err != nil {
				return fmt.Errorf("destroy a MIG instance of %s: %w", s.name, err)
			}
		}
	}
	return nil
}

func destroy(instance nvml.GpuInstance) error {
	for id := range nvml.COMPUTE_INSTANCE_PROFILE_COUNT {
		info, result := instance.GetComputeInstanceProfileInfo(id, nvml.COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED)
		if result != nvml.SUCCESS {
			continue
		}
		computes, _ := instance.GetComputeInstances(&info) // Likewise.
		for _, compute := range computes {
			if err := failure(compute.Destroy()); err != nil {
				return err
			}
		}
	}
	return failure(instance.Destroy())
}
