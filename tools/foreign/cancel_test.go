package foreign

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cli/clitest"
)

func TestOnlyAUserOrAnIDReachesTheJobsOfOthers(t *testing.T) {
	for _, c := range []struct {
		line string
		all  bool
		want string
	}{
		{"", true, "--me"},
		{"-u ann", true, "--user=ann"},
		{"-J fit", false, "--name=fit --me"},
		{"-q main -u ann", false, "--partition=main --user=ann"},
		{"-q main 7.2-3", false, "--partition=main 7_[2-3]"},
		{"-s TERM", false, "--full --signal=TERM"},
		{"", false, ""},
	} {
		var call cancellation
		operands, parseErr := clitest.New("bkill", strings.Fields(c.line)...).Parse(call.table())
		args, err := call.arguments(operands, c.all)
		if got := strings.Join(args, " "); errors.Join(parseErr, err) != nil || got != c.want {
			t.Errorf("%q: got %q, %v and %v; want %q", c.line, got, parseErr, err, c.want)
		}
	}
}
