package sacct

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// settlePeriod fills in Slurm's defaults for -S and -E. A period that ends now is left open, so that
// the cluster's clock decides and a job submitted a moment ago is in it.
func (o *options) settlePeriod() error {
	since, until := o.since, o.until
	byState := len(o.request.Filter.States) > 0
	if byState && until.IsZero() {
		until = since
	}
	if since.IsZero() {
		switch year, month, day := o.now.Date(); {
		case len(o.jobs) > 0:
			since = time.Unix(0, 0)
		case byState:
			since = o.now
		default:
			since = time.Date(year, month, day, 0, 0, 0, 0, o.now.Location())
		}
	}
	if end := cmp.Or(until, o.now); since.Unix() > end.Unix() {
		return fmt.Errorf("Start time (%s) requested is after end time (%s).", since.Format(timespec.Standard), end.Format(timespec.Standard))
	}
	o.request.Since = max(since.Unix(), 0)
	if !until.IsZero() {
		o.request.Until = max(until.Unix(), 1)
	}
	return nil
}

func describePeriod(request *api.HistoryRequest, now time.Time) string {
	which, from := "Eligible", "Epoch 0"
	if states := request.Filter.States; len(states) > 0 {
		which = string(states[0])
		for _, state := range states[1:] {
			which += "," + string(state)
		}
	}
	if request.Since > 0 {
		from = time.Unix(request.Since, 0).Format(time.ANSIC)
	}
	to := time.Unix(cmp.Or(request.Until, now.Unix()), 0).Format(time.ANSIC)
	return fmt.Sprintf("Jobs %s in the time window from %s to %s", which, from, to)
}
