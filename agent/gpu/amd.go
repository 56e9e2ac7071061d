package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/agent/cpuset"
	"github.com/sluice-hpc/sluice/agent/sysfile"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const amdVendorID = "0x1002"

// amdCard is the sysfs folder of a PCI device that amdgpu drives.
type amdCard struct {
	guard     *guard
	uuid, dir string
}

// addAMD looks beneath root, which is "/" but for tests.
func (s *Set) addAMD(root string, g *guard) {
	nodes, _ := filepath.Glob(filepath.Join(root, "sys/class/drm/renderD*")) // Only a bad pattern fails.
	files := map[string]string{}
	var dirs []string
	for _, node := range nodes {
		if dir, err := filepath.EvalSymlinks(filepath.Join(node, "device")); err == nil && sysfile.Text(dir, "vendor") == amdVendorID {
			dirs, files[dir] = append(dirs, dir), "/dev/dri/"+filepath.Base(node)
		}
	}
	slices.SortFunc(dirs, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
	for _, dir := range dirs {
		bytes, _ := strconv.ParseInt(sysfile.Text(dir, "mem_info_vram_total"), 10, 64)
		found := api.FoundGPU{
			Vendor: api.AMD, UUID: "GPU-" + cmp.Or(sysfile.Text(dir, "unique_id"), filepath.Base(dir)), File: files[dir], Mem: bytes >> 20,
			Model: modelName(cmp.Or(sysfile.Text(dir, "product_name"), "amd "+strings.TrimPrefix(sysfile.Text(dir, "device"), "0x"))),
			Cores: cpuset.Detect().Cores(cpuList(sysfile.Text(dir, "local_cpulist"))),
		}
		s.add(found, &amdCard{g, found.UUID, dir})
	}
}

func cpuList(list string) (ids []int) {
	items, _ := hostlist.Expand("[" + list + "]") // Without a list, no CPU is nearer than another.
	for _, item := range items {
		if id, err := strconv.Atoi(item); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func (c *amdCard) read() Reading {
	if _, err := os.Stat(c.dir); err != nil {
		return Reading{Lost: true}
	}
	p := &probe{guard: c.guard, uuid: c.uuid}
	number := func(what string, divisor int64, patterns ...string) *int64 {
		return measure(p, what, func() (int64, error) {
			n, err := c.number(patterns...)
			return n / divisor, err
		})
	}
	r := Reading{
		MemBytes:    number("memory", 1, "mem_info_vram_used"),
		Milliwatts:  number("power", 1000, "hwmon/hwmon*/power1_average", "hwmon/hwmon*/power1_input"),
		Millijoules: number("energy", 1000, "hwmon/hwmon*/energy1_input"),
		Celsius:     number("temperature", 1000, "hwmon/hwmon*/temp1_input", "hwmon/hwmon*/temp2_input"),
	}
	if percent := number("utilisation", 1, "gpu_busy_percent"); percent != nil {
		r.Busy = new(float64(*percent) / 100)
	}
	if counts := measure(p, "ECC errors", c.memoryErrors); counts != nil {
		r.UncorrectedErrors, r.CorrectedErrors = &counts[0], &counts[1]
	}
	return r
}

// number reads the first of the files that is there.
func (c *amdCard) number(patterns ...string) (int64, error) {
	for _, pattern := range patterns {
		if paths, _ := filepath.Glob(filepath.Join(c.dir, pattern)); len(paths) > 0 {
			data, err := os.ReadFile(paths[0])
			if err != nil {
				return 0, errNotNow // The driver refuses while the GPU sleeps or is being reset.
			}
			return strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
		}
	}
	return 0, fmt.Errorf("there is no %s", filepath.Join(c.dir, patterns[0]))
}

func (c *amdCard) memoryErrors() (counts [2]int64, err error) {
	if _, err := fmt.Sscanf(sysfile.Text(c.dir, "ras/umc_err_count"), "ue: %d\nce: %d", &counts[0], &counts[1]); err != nil {
		return counts, fmt.Errorf("read ras/umc_err_count: %w", err)
	}
	return counts, nil
}

func (c *amdCard) cut(profile string) ([]api.MIGInstance, bool, error) {
	if profile != "" {
		return nil, false, errors.New("only NVIDIA's GPUs have MIG")
	}
	return nil, false, nil
}
