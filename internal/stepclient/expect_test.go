package stepclient_test

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// patience bounds a test on a busy machine.
const patience = 3 * time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// pause paces a poll.
func pause() { time.Sleep(20 * time.Millisecond) }

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); pause() {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// awaitLine reads up to a line that holds text, and returns that line.
func awaitLine(t *testing.T, lines *bufio.Reader, text string) string {
	t.Helper()
	for seen := ""; ; {
		line, err := lines.ReadString('\n')
		if seen += line; strings.Contains(line, text) {
			return strings.TrimSpace(line)
		} else if err != nil {
			t.Fatalf("no line has %q (%v):\n%s", text, err, seen)
		}
	}
}

// expectCounting reads what "seq first last" prints.
func expectCounting(t *testing.T, lines *bufio.Reader, first, last int) {
	t.Helper()
	var want []byte
	for i := first; i <= last; i++ {
		want = append(strconv.AppendInt(want[:0], int64(i), 10), '\n')
		if line, err := lines.ReadSlice('\n'); string(line) != string(want) {
			t.Fatalf("line %d is %q (%v)", i, line, err)
		}
	}
}

// processState is the kernel's letter for a process, or nothing if that has gone.
func processState(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, after, _ := strings.Cut(string(stat), ") ")
	return after[:min(len(after), 1)]
}
