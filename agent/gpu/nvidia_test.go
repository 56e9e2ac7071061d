//go:build cgo

package gpu

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock/dgxa100"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// dgx is go-nvml's DGX A100 with the calls that its mock lacks. Its GPUs are linked in pairs.
type dgx struct {
	*dgxa100.Server
	events chan nvml.EventData
	log    bytes.Buffer
}

func newDGX() *dgx {
	d := &dgx{Server: dgxa100.New(), events: make(chan nvml.EventData)}
	known := []string{"NvLink", "MigMode", "Event", "PowerUsage", "Temperature", "MemoryInfo"}
	d.LookupSymbolFunc = func(symbol string) error {
		if !slices.ContainsFunc(known, func(part string) bool { return strings.Contains(symbol, part) }) {
			return errors.New("no such symbol")
		}
		return nil
	}
	d.EventSetCreateFunc = func() (nvml.EventSet, nvml.Return) {
		return &mock.EventSet{FreeFunc: func() nvml.Return { return nvml.SUCCESS }, WaitFunc: d.nextEvent}, nvml.SUCCESS
	}
	for i := range d.Devices {
		complete(d.gpu(i))
	}
	return d
}

func (d *dgx) gpu(i int) *dgxa100.Device { return d.Devices[i].(*dgxa100.Device) }

func (d *dgx) nextEvent(millis uint32) (nvml.EventData, nvml.Return) {
	select {
	case event := <-d.events:
		return event, nvml.SUCCESS
	case <-time.After(time.Duration(millis) * time.Millisecond):
		return nvml.EventData{}, nvml.ERROR_TIMEOUT
	}
}

func gives[T any](value T) func() (T, nvml.Return) {
	return func() (T, nvml.Return) { return value, nvml.SUCCESS }
}

func complete(gpu *dgxa100.Device) {
	gpu.GetPciInfoFunc = gives(nvml.PciInfo{Bus: uint32(gpu.Index)})
	gpu.GetNvLinkStateFunc = func(link int) (nvml.EnableState, nvml.Return) {
		if link >= 4 {
			return 0, nvml.ERROR_INVALID_ARGUMENT
		}
		return nvml.FEATURE_ENABLED, nvml.SUCCESS
	}
	gpu.GetNvLinkRemotePciInfoFunc = func(int) (nvml.PciInfo, nvml.Return) { return gives(nvml.PciInfo{Bus: uint32(gpu.Index ^ 1)})() }
	gpu.RegisterEventsFunc = func(uint64, nvml.EventSet) nvml.Return { return nvml.SUCCESS }
	gpu.GetPowerUsageFunc = gives[uint32](250_000)
	gpu.GetTemperatureFunc = func(nvml.TemperatureSensors) (uint32, nvml.Return) { return 61, nvml.SUCCESS }
	gpu.GetMaxMigDeviceCountFunc = gives(7)
	gpu.GetMigDeviceHandleByIndexFunc = func(i int) (nvml.Device, nvml.Return) {
		all := slices.SortedFunc(maps.Keys(gpu.GpuInstances), func(a, b *dgxa100.GpuInstance) int { return int(a.Info.Id) - int(b.Info.Id) })
		if i >= len(all) || len(all[i].ComputeInstances) == 0 {
			return nil, nvml.ERROR_NOT_FOUND
		}
		id, profile := int(all[i].Info.Id), dgxa100.MIGProfiles.GpuInstanceProfiles[int(all[i].Info.ProfileId)]
		return &mock.Device{
			GetUUIDFunc: gives(fmt.Sprint("MIG-", id)), GetGpuInstanceIdFunc: gives(id), GetComputeInstanceIdFunc: gives(0),
			GetAttributesFunc: gives(nvml.DeviceAttributes{GpuInstanceSliceCount: profile.SliceCount, MemorySizeMB: profile.MemorySizeMB}),
		}, nvml.SUCCESS
	}
}

func (d *dgx) open(t *testing.T, capabilities string) *Set {
	t.Helper()
	s, g := newSet(), newGuard(slog.New(slog.NewTextHandler(&d.log, nil)), time.Minute)
	s.addDriver(&driver{d.Server, g, capabilities})
	t.Cleanup(s.Close)
	return s
}

func TestDiscovery(t *testing.T) {
	d := newDGX()
	d.gpu(7).GetUUIDFunc = func() (string, nvml.Return) { return "", nvml.ERROR_GPU_IS_LOST }
	s := d.open(t, "")
	if len(s.Found) != 7 || !strings.Contains(d.log.String(), "GPU 7: the GPU has fallen off the bus") {
		t.Fatalf("found %d GPUs, and logged %q", len(s.Found), &d.log)
	}
	got := s.Found[2]
	if got.UUID != d.gpu(2).UUID || got.Model != "mock_nvidia_a100-sxm4-40gb" || got.File != "/dev/nvidia2" || got.Mem != 40960 || got.MIG {
		t.Errorf("GPU 2 is %+v", got)
	}
	if !slices.Equal(got.Links, []int{0, 0, 0, 4, 0, 0, 0}) || !slices.Contains(got.Profiles, api.MIGProfile{Name: "1g.5gb", Count: 7}) {
		t.Errorf("GPU 2 has the links %v and the profiles %v", got.Links, got.Profiles)
	}
}

func TestNoDriverIsNoNews(t *testing.T) {
	d := newDGX()
	d.InitFunc = func() nvml.Return { return nvml.ERROR_LIBRARY_NOT_FOUND }
	if s := d.open(t, ""); len(s.Found) > 0 || d.log.Len() > 0 {
		t.Errorf("found %v, and logged %q", s.Found, &d.log)
	}
}

func TestCuttingAGPUUpAndBack(t *testing.T) {
	d := newDGX()
	s := d.open(t, tree(t, map[string]string{"gpu1/mig/gi0/access": "DeviceFileMinor: 147\nDeviceFileMode: 292", "gpu1/mig/gi0/ci0/access": "DeviceFileMinor: 148"}))
	uuid := d.gpu(1).UUID
	for i, step := range []struct {
		profile string
		count   int
		changed bool
	}{{"3g.20gb", 2, true}, {"3g.20gb", 2, false}, {"1g.5gb", 7, true}, {"", 0, true}, {"", 0, false}} {
		instances, changed, err := s.Cut(uuid, step.profile)
		if err != nil || len(instances) != step.count || len(d.gpu(1).GpuInstances) != step.count || changed != step.changed {
			t.Fatalf("step %d gives %v, %v, %v", i, instances, changed, err)
		}
		if i == 0 && !slices.Equal(instances[0].Files, []string{"/dev/nvidia-caps/nvidia-cap147", "/dev/nvidia-caps/nvidia-cap148"}) {
			t.Errorf("the first instance has the files %v", instances[0].Files)
		}
		if again := d.open(t, ""); again.Found[1].MIG != (step.count > 0) || len(again.Found[1].Instances) != step.count {
			t.Errorf("after step %d, a new agent finds %+v", i, again.Found[1])
		}
	}
	if _, changed, err := s.Cut(uuid, "9g.1gb"); err == nil || changed {
		t.Errorf("an unknown profile gives %v, %v", changed, err)
	}
}

func TestAFailureCostsOneMeasurementAndOneMessage(t *testing.T) {
	d := newDGX()
	for i := range 2 {
		d.gpu(i).GetPowerUsageFunc = func() (uint32, nvml.Return) { return 0, nvml.ERROR_NOT_SUPPORTED }
	}
	d.gpu(3).GetPowerUsageFunc = func() (uint32, nvml.Return) { return 0, nvml.ERROR_GPU_IS_LOST }
	s := d.open(t, "")
	for _, i := range []int{0, 1, 0} {
		if r := s.Read(d.gpu(i).UUID); r.Milliwatts != nil || r.Busy != nil || *r.Celsius != 61 || r.Lost {
			t.Errorf("GPU %d reads %+v", i, r)
		}
	}
	if told, calls := strings.Count(d.log.String(), "measurement=power"), len(d.gpu(0).GetPowerUsageCalls()); told != 1 || calls != 1 {
		t.Errorf("%d messages and %d calls", told, calls)
	}
	if *s.Read(d.gpu(2).UUID).Milliwatts != 250_000 || !s.Read(d.gpu(3).UUID).Lost {
		t.Error("GPU 2 should have its power, and GPU 3 should be lost")
	}
}

func TestOnlyTheHardwaresXIDsRaiseAlarms(t *testing.T) {
	d := newDGX()
	s := d.open(t, "")
	xids := []uint32{13, 31, 43, 45, 94, 48}
	for _, xid := range xids {
		d.events <- nvml.EventData{Device: d.Devices[5], EventData: uint64(xid)}
	}
	if alarm := <-s.Alarms; alarm != (Alarm{d.gpu(5).UUID, "XID 48, a double-bit ECC error"}) {
		t.Errorf("the first alarm is %v", alarm)
	}
	if first, second := s.Read(d.gpu(5).UUID).XIDs, s.Read(d.gpu(5).UUID).XIDs; !slices.Equal(first, xids) || second != nil {
		t.Errorf("the readings have %v and %v", first, second)
	}
}
