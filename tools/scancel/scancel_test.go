package scancel

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cli/clitest"
)

func TestBadInputIsRefusedBeforeAnythingIsCancelled(t *testing.T) {
	for line, want := range map[string]string{
		"-Q":                  "scancel: error: No job identification provided",
		"-s USR1":             "scancel: error: No job identification provided",
		"1 2x":                "scancel: error: Invalid job id 2x",
		"--me ,":              "scancel: error: Invalid job id ,",
		"1 --signal=NOPE":     "Unknown job signal: NOPE",
		"1 -s0":               "Unknown job signal: 0",
		"-t soon":             "Invalid job state specified: soon\nValid job states are PENDING, RUNNING, and SUSPENDED",
		"--user=":             "scancel: error: Invalid user name: ",
		"--me --nodelist=":    "scancel: error: --nodelist names no node",
		"SCANCEL_BATCH=meh 1": "scancel: error: Unrecognized SCANCEL_BATCH value: meh",
		"--sibling=east 1":    "scancel: error: --sibling is not supported: there are no federations",
	} {
		session := clitest.New("scancel", strings.Fields(line)...)
		status := Command().Main(t.Context(), session.Env)
		if got := session.Output(); got != want+"\n" || status != 1 {
			t.Errorf("scancel %s: got %q, status %d; want %q, status 1", line, got, status, want)
		}
	}
}
