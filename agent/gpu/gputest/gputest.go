// Package gputest builds a stand-in for NVIDIA's library, which testdata/nvml.c describes.
package gputest

import (
	"bytes"
	_ "embed" // For the source.
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed testdata/nvml.c
var source []byte

// StandIn builds the library in dir, which also holds its GPUs' files, and returns the variables
// that make a process load it. It skips the test if there is no C compiler.
func StandIn(t testing.TB, dir string) (env []string) {
	t.Helper()
	enabled, _ := exec.Command("go", "env", "CGO_ENABLED").Output()
	if _, err := exec.LookPath("cc"); err != nil || strings.TrimSpace(string(enabled)) != "1" {
		t.Skip("the stand-in for NVML needs a C compiler, and cgo")
	}
	headers, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml/pkg/nvml").Output()
	if err != nil {
		t.Fatalf("find nvml.h: %v", err)
	}
	compiler := exec.Command("cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror",
		"-isystem", strings.TrimSpace(string(headers)), "-o", filepath.Join(dir, "libnvidia-ml.so.1"), "-x", "c", "-")
	compiler.Stdin = bytes.NewReader(source)
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("build the stand-in for NVML: %v\n%s", err, output)
	}
	return []string{"LD_LIBRARY_PATH=" + dir, "NVML_STAND_IN=" + dir}
}
