package gpu

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// tree writes files beneath a new folder. A text of "-> PATH" makes a link.
func tree(t *testing.T, files map[string]string) (root string) {
	t.Helper()
	root = t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(filepath.Join(root, target), path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text+"\n"), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// The files and their units are those of the kernel's Documentation/gpu/amdgpu.
func TestAMD(t *testing.T) {
	const full, bare, other = "sys/devices/pci0000:00/0000:c1:00.0", "sys/devices/pci0000:00/0000:05:00.0", "sys/devices/pci0000:00/0000:02:00.0"
	root := tree(t, map[string]string{
		"sys/class/drm/renderD128/device": "-> " + full, "sys/class/drm/renderD129/device": "-> " + bare, "sys/class/drm/renderD130/device": "-> " + other,
		other + "/vendor": "0x8086", bare + "/vendor": "0x1002", bare + "/device": "0x740f",

		full + "/vendor": "0x1002", full + "/product_name": "AMD Instinct MI250X", full + "/unique_id": "5c5a2d1f", full + "/gpu_busy_percent": "97",
		full + "/mem_info_vram_total": "68702699520", full + "/mem_info_vram_used": "1048576", full + "/ras/umc_err_count": "ue: 1\nce: 12",
		full + "/hwmon/hwmon3/power1_average": "412000000", full + "/hwmon/hwmon3/temp1_input": "58000",
	})
	s := newSet()
	s.addAMD(root, newGuard(slog.New(slog.DiscardHandler), time.Minute))
	if len(s.Found) != 2 || s.Found[0].Model != "amd_740f" || s.Found[0].File != "/dev/dri/renderD129" {
		t.Fatalf("found %+v, which should be in the order of the bus", s.Found)
	}
	if got := s.Found[1]; got.Model != "amd_instinct_mi250x" || got.UUID != "GPU-5c5a2d1f" || got.Mem != 65520 {
		t.Errorf("found %+v", got)
	}
	r := s.Read("GPU-5c5a2d1f")
	if *r.Busy != 0.97 || *r.MemBytes != 1<<20 || *r.Milliwatts != 412_000 || *r.Celsius != 58 || *r.UncorrectedErrors != 1 || *r.CorrectedErrors != 12 {
		t.Errorf("read %+v", r)
	}
	if r := s.Read(s.Found[0].UUID); r.Busy != nil || r.Milliwatts != nil || r.UncorrectedErrors != nil || r.Lost {
		t.Errorf("a card without counters reads %+v", r)
	}
	if err := os.RemoveAll(filepath.Join(root, full)); err != nil || !s.Read("GPU-5c5a2d1f").Lost {
		t.Errorf("a card that has gone is not lost (%v)", err)
	}
}
