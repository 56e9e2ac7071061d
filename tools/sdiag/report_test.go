package sdiag

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestMeans(t *testing.T) {
	var out strings.Builder
	writeReport(&out, &api.DiagReply{
		Since: 1000, Time: 1120,
		Main: api.Cycles{Count: 10, TotalMicros: 250, TotalDepth: 30},
	})
	main, backfill, _ := strings.Cut(out.String(), "Backfilling stats")
	if want := "\tMean cycle:   25\n\tMean depth cycle:  3\n\tCycles per minute: 5\n"; !strings.Contains(main, want) {
		t.Errorf("no %q in:\n%s", want, main)
	}
	if want := "\tMean cycle: 0\n"; !strings.Contains(backfill, want) {
		t.Errorf("before the first pass, no %q in:\n%s", want, backfill)
	}
}
