package clickhouse_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/internal/sieve"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// listing is history for a listing of these fields.
func listing(t *testing.T, db *clickhouse.DB, req api.HistoryRequest, fields ...string) (all []api.Record, pages int) {
	t.Helper()
	keep, err := sieve.For[api.Record](fields...)
	for ; err == nil && (pages == 0 || req.After != ""); pages++ {
		var page *clickhouse.Listing
		if page, err = db.List(t.Context(), &req, keep, now); err != nil {
			break
		}
		records := make([]api.Record, page.Count)
		for i := 0; err == nil && i < len(records); i++ {
			page.Records, err = records[i].UnmarshalMsg(page.Records)
		}
		if encoded, _ := json.Marshal(records); len(page.Records) > 0 || len(encoded) > api.MaxMessageBytes {
			t.Fatalf("%+v: a page of %d bytes in JSON, and %d left over", req, len(encoded), len(page.Records))
		}
		all, req.After = append(all, records...), page.Next
	}
	if err != nil {
		t.Fatal(err)
	}
	return all, pages
}

func TestListingHasWhatHistoryHas(t *testing.T) {
	db := open(t)
	// The first page ends by its rows, among a job's attempts. Later ones end by their bytes.
	const attempts, restarts = 24_500, 7
	rows := make([]clickhouse.Attempt, attempts)
	for i := range rows {
		rows[i] = with(attempt(uint64(i/restarts+1), api.Requeued, 1, 1, 1, 2), func(j *api.Job) {
			if j.Restarts = i % restarts; i >= attempts-80 {
				j.Spec.Comment = strings.Repeat("<", 40_000)
			}
		})
	}
	write(t, db, rows...)
	for _, req := range []api.HistoryRequest{{}, {Duplicates: true}} {
		want, _ := history(t, db, req)
		got, pages := listing(t, db, req, "job.job_id", "job.restarts", "job.spec.comment")
		if len(got) != len(want) || pages < 4 {
			t.Fatalf("%+v: %d records in %d pages, and not %d", req, len(got), pages, len(want))
		}
		for i := range got {
			if keyOf(got[i]) != keyOf(want[i]) || got[i].Job.Spec.Comment != want[i].Job.Spec.Comment || got[i].Job.State != "" {
				t.Fatalf("%+v: record %d: %.500s", req, i, cmp.Diff(want[i], got[i]))
			}
		}
	}
}
