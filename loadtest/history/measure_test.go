package history

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/clustertest"
)

// servicesPID is that of the process with the bus and the services.
func servicesPID(b *testing.B, c *clustertest.Cluster) string {
	pid, err := os.ReadFile(filepath.Join(c.Dir, "sluiced.pid"))
	must(b, err)
	return strings.TrimSpace(string(pid))
}

// memoryMiB reads a field of a process's status: VmRSS, or VmHWM for the peak.
func memoryMiB(b *testing.B, pid, field string) float64 {
	status, err := os.ReadFile(filepath.Join("/proc", pid, "status"))
	must(b, err)
	_, value, _ := strings.Cut(string(status), field+":")
	var kiB float64
	_, err = fmt.Sscan(value, &kiB)
	must(b, err)
	return kiB / 1024
}

// medianMillis times a command whose arguments may differ from run to run. Each run must print want.
func medianMillis(b *testing.B, c *clustertest.Cluster, runs int, want string, command func() []string) float64 {
	times := make([]time.Duration, runs)
	for i := range times {
		words, began := command(), time.Now()
		out := c.Run(words[0], words[1:]...)
		if times[i] = time.Since(began); !strings.Contains(out, want) {
			b.Fatalf("%q printed %.300q, without %q", words, out, want)
		}
	}
	slices.Sort(times)
	return times[runs/2].Seconds() * 1000
}

// listing runs a command that must print so many lines.
func listing(b *testing.B, c *clustertest.Cluster, lines int, name string, args ...string) (seconds, peakMiB float64) {
	cmd, began := c.Command(name, args...), time.Now()
	out, err := cmd.StdoutPipe()
	must(b, err)
	must(b, cmd.Start())
	// Its rusage would include this process's peak, so look at it while it still has lines to print.
	const linesBeforeEnd = 5000
	printed := 0
	for scanner := bufio.NewScanner(out); scanner.Scan(); {
		if printed++; printed == lines-linesBeforeEnd {
			peakMiB = memoryMiB(b, fmt.Sprint(cmd.Process.Pid), "VmHWM")
		}
	}
	if must(b, cmd.Wait()); printed != lines {
		b.Fatalf("%s printed %d lines, and not %d", name, printed, lines)
	}
	return time.Since(began).Seconds(), peakMiB
}
