package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/agent/cpuset"
)

func TestLayout(t *testing.T) {
	// Each word is a CPU's socket and core.
	for cpus, want := range map[string]string{
		"0a 0a 0b 0b 1c 1c 1d 1d": "2 2 2",
		"0a 0b 0c":                "1 3 1",
		"0a 0a 0b 0c":             "1 4 1",
		"0a 0b 0c 1d":             "1 4 1",
	} {
		var threads cpuset.Set
		for word := range strings.FieldsSeq(cpus) {
			threads = append(threads, cpuset.CPU{Socket: int(word[0]), Core: int(word[1])})
		}
		if got := fmt.Sprint(layout(len(threads), threads)); got != want {
			t.Errorf("%s: got %s, want %s", cpus, got, want)
		}
	}
	if got := fmt.Sprint(layout(6, nil)); got != "1 6 1" {
		t.Errorf("with no topology: got %s", got)
	}
}
