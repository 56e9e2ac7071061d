package hugetext

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAProgramIsThenMappedInHugePages(t *testing.T) {
	const size = 4 << 20
	program := filepath.Join(t.TempDir(), "program")
	file, err := os.Create(program)
	for i := 0; i < size/4096 && err == nil; i++ {
		_, err = file.Write(make([]byte, 4096)) // Small writes give small pages.
	}
	if err != nil || file.Sync() != nil || file.Close() != nil {
		t.Fatal(err)
	}
	if err := collapse(program); err != nil {
		t.Skipf("this kernel or file system keeps no programs in huge pages: %v", err)
	}
	if file, err = os.Open(program); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	text, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE)
	if err != nil || text[0] != 0 {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(text) }()
	mappings, _ := os.ReadFile("/proc/self/smaps")
	found := regexp.MustCompile(`(?s)` + regexp.QuoteMeta(program) + `\n.*?FilePmdMapped: +(\d+)`).FindSubmatch(mappings)
	if found == nil || string(found[1]) == "0" {
		t.Errorf("the program is not in huge pages: %q", found)
	}
}
