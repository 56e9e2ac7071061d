package clickhouse_test

import (
	"flag"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var benchJobs = flag.Int("jobs", 200_000, "how many finished jobs the benchmarks' database holds")

// finished is a plain job. A hundred of them start each second.
func finished(id int) clickhouse.Attempt {
	at := int64(1_700_000_000 + id/100)
	a := attempt(uint64(id), api.Completed, at, at, at+1, at+60)
	a.Job.Owner.User = "user" + strconv.Itoa(id%200)
	a.Job.Spec.SubmitLine = "sbatch --parsable -o /dev/null align.sh sample" + strconv.Itoa(id)
	a.Steps = []api.Step{{StepID: "batch", Name: "batch", State: api.Completed, StartTime: at + 1, EndTime: at + 60,
		Usage: &api.Usage{UserMicros: rand.Int64N(6e7), MaxRSSBytes: rand.Int64N(1 << 30)}}}
	return a
}

func BenchmarkHistory(b *testing.B) {
	db := open(b)
	last := 0
	writeNext := func(b *testing.B, count int) {
		batch := make([]clickhouse.Attempt, count)
		for i := range batch {
			last++
			batch[i] = finished(last)
		}
		write(b, db, batch...)
	}
	for last < *benchJobs {
		writeNext(b, 50_000)
	}
	now := finished(last).Job.EndTime
	ask := func(b *testing.B, req api.HistoryRequest) {
		if records, _, err := db.History(b.Context(), &req, now+1e6); err != nil || len(records) == 0 {
			b.Fatalf("got %d records, %v", len(records), err)
		}
	}
	byID := func(id int) api.HistoryRequest {
		return api.HistoryRequest{Filter: api.JobFilter{IDs: []api.Value{api.Value(strconv.Itoa(id))}}}
	}
	for _, c := range []struct {
		name string
		run  func(*testing.B)
	}{
		{"one job", func(b *testing.B) { ask(b, byID(1+rand.IntN(last))) }},
		{"one user's last hour", func(b *testing.B) {
			ask(b, api.HistoryRequest{Since: now - 3600, Filter: api.JobFilter{Users: []string{"user7"}}})
		}},
		{"one page of all", func(b *testing.B) { ask(b, api.HistoryRequest{After: strconv.Itoa(last/2) + ".0.0.0"}) }},
		{"write one", func(b *testing.B) { writeNext(b, 1) }},
		{"write one and read it", func(b *testing.B) { writeNext(b, 1); ask(b, byID(last)) }},
		{"write 20000", func(b *testing.B) { writeNext(b, 20_000) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.run(b)
			}
		})
	}
}
