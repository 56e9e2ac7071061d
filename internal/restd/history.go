package restd

import (
	"cmp"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// attempts yields the history that the query selects.
func (c *call) attempts(l *ledger) iter.Seq2[slurmdata.Attempt, error] {
	c.history.Steps = !slices.Contains(c.flags, skipSteps)
	return func(yield func(slurmdata.Attempt, error) bool) {
		for attempt, err := range slurmdata.AttemptsIn(c.History(c.ctx, c.history), l) {
			if err == nil && c.script {
				var stored api.StoredReply
				err = c.Call(c.ctx, api.OpStored, &api.StoredRequest{JobID: attempt.Job.JobID, Kind: api.StoredScript}, &stored)
				if attempt.Script = stored.Script; api.HasCode(err, api.CodeAccessDenied) {
					err = nil
				}
			}
			if !yield(attempt, err) {
				return
			}
		}
	}
}

// listHistory has sacct's default period.
func (c *call) listHistory() (values, error) {
	l, err := c.ledger()
	if err != nil || !among(c.records.Clusters, l.Cluster, "all") {
		return nil, err
	}
	switch now, request := time.Now(), &c.history; {
	case request.Since != 0 || len(request.Filter.IDs) > 0:
	case len(request.Filter.States) > 0:
		request.Since = cmp.Or(request.Until, now.Unix())
	default:
		request.Since = time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location()).Unix()
	}
	return values{slurmdata.History.Is(c.attempts(l))}, nil
}

func (c *call) showHistory() (_ values, err error) {
	if c.history.Filter, err = c.namedJob(); err != nil {
		return nil, err
	}
	l, err := c.ledger()
	if err != nil {
		return nil, err
	}
	found := c.attempts(l)
	if c.version.Old() {
		found = orElse(found, func() error { return c.nothingFound(http.StatusOK) })
	}
	return values{slurmdata.History.Is(found)}, nil
}
