package submission

import (
	"fmt"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/denial"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestAFloodOfDenialsIsCountedAndHidesNoOther(t *testing.T) {
	const flood = 10_000
	for name, c := range map[string]struct {
		denial func(i int) denial.Denial
		logged int
	}{
		"one request, repeated": {func(int) denial.Denial { return denial.Denial{User: "eve", Op: api.OpCancel} }, maxAlike},
		"one user":              {func(i int) denial.Denial { return denial.Denial{User: "eve", Op: api.OpCancel, Asked: fmt.Sprint(i)} }, maxPerSource},
		"one host":              {func(i int) denial.Denial { return denial.Denial{Host: "h", User: fmt.Sprint(i)} }, maxPerSource},
		"many hosts":            {func(i int) denial.Denial { return denial.Denial{Host: fmt.Sprint(i % 1000)} }, maxSources + maxFurther},
	} {
		var tally Tally
		now := time.Unix(1000, 0)
		for i := range flood {
			tally.Add(c.denial(i), now)
		}
		tally.Add(denial.Denial{User: "ann", Op: api.OpReconfigure}, now)
		due := tally.Due(now)
		if last, _ := due[len(due)-1].(*events.RequestRefused); len(due) != c.logged+1 || last == nil || last.User != "ann" {
			t.Errorf("%s: %d events, the last %+v; want %d and then ann's", name, len(due), last, c.logged)
		}
		tally.Logged(len(due))
		omitted := 0
		for _, event := range tally.Due(now.Add(denialWindow)) {
			omitted += event.(*events.DenialsOmitted).Count
		}
		if omitted != flood-c.logged {
			t.Errorf("%s: %d were counted as left out, want %d", name, omitted, flood-c.logged)
		}
	}
}

func TestDenialsAreBoundedWhileTheLogTakesNone(t *testing.T) {
	var tally Tally
	for i := range 100_000 {
		tally.Add(denial.Denial{Host: fmt.Sprint(i % 300)}, time.Unix(int64(i/100), 0))
	}
	if due := len(tally.Due(time.Unix(2000, 0))); due > 2*maxDue {
		t.Errorf("%d events wait", due)
	}
}
