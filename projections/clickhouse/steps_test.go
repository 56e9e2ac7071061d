package clickhouse_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestStepsAndParts(t *testing.T) {
	db := open(t)
	t.Run("steps cross pages", func(t *testing.T) { testStepPages(t, db) })

	part := func(offset int, state api.JobState, suspendTime, suspended int64) clickhouse.Attempt {
		return with(attempt(uint64(20+offset), state, 100, 100, 200, 0), func(job *api.Job) {
			job.Het, job.SuspendTime, job.SuspendedSeconds = &api.HetPart{JobID: 20, Offset: offset, Size: 3}, suspendTime, suspended
		})
	}
	write(t, db, part(2, api.Running, 0, 0), part(1, api.Running, 500, 100), part(0, api.Suspended, 700, 0), attempt(23, api.Pending, 100, 100, 0, 0))
	for request, want := range map[string]string{
		`{"filter":{"ids":["20"]}}`:                                     "20+0 20+1 20+2",
		`{"filter":{"ids":["20+0","22"]}}`:                              "20+0 20+2",
		`{"filter":{"ids":["20+3","21+1","23+0"]}}`:                     "",
		`{"filter":{"ids":["20"]},"whole_het":false}`:                   "20+0",
		`{"filter":{"ids":["21","23"]},"whole_het":true}`:               "20+0 20+1 20+2 23",
		`{"filter":{"ids":["20+1"]},"whole_het":true}`:                  "20+0 20+1 20+2",
		`{"filter":{"ids":["20+3","21+1","23+0"]},"whole_het":true}`:    "",
		`{"filter":{"ids":["20"],"states":["SUSPENDED"]},"since":450}`:  "20+0 20+1",
		`{"filter":{"ids":["20"],"states":["SUSPENDED"]},"since":1000}`: "20+0",
		`{"filter":{"ids":["20"],"states":["RUNNING"]},"since":1000}`:   "20+1 20+2",
	} {
		if got := listed(t, db, request); got != want {
			t.Errorf("%s: got %q, want %q", request, got, want)
		}
	}
	reply, err := db.Query(t.Context(), "SELECT het_job_id, het_job_offset, elapsed FROM jobs WHERE state = 'SUSPENDED'")
	if want := []string{"[20,0,500]"}; err != nil || !slices.Equal(reply.Rows, want) {
		t.Errorf("the suspended job: got %+v, %v; want %s", reply, err, want)
	}
}

// testStepPages has pages end for their count and for their bytes, within jobs and between them.
func testStepPages(t *testing.T, db *clickhouse.DB) {
	var (
		want []string
		rows []*clickhouse.StepRow
	)
	for i, job := range []struct{ steps, nameBytes int }{{4000, 1}, {9, 1}, {0, 0}, {9000, 1}, {40, 200_000}, {9, 1}} {
		a := attempt(uint64(i+1), api.Completed, 100, 100, 200, 300)
		a.Steps, a.StepsApart = []api.Step{{StepID: api.BatchStep}}, job.steps
		want, rows = append(want, fmt.Sprint(i+1), fmt.Sprint(i+1, ".batch")), append(rows, a.StepRow(a.Steps[0]))
		for number := range job.steps {
			rows = append(rows, a.StepRow(api.Step{StepID: strconv.Itoa(number), Name: strings.Repeat("n", job.nameBytes)}))
			want = append(want, fmt.Sprint(i+1, ".", number))
		}
		write(t, db, a)
	}
	if err := db.WriteSteps(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
	var got []string
	records, pages := history(t, db, api.HistoryRequest{Steps: true})
	for _, record := range records {
		if !record.Continued {
			got = append(got, fmt.Sprint(record.Job.JobID))
		}
		for _, step := range record.Steps {
			got = append(got, fmt.Sprint(record.Job.JobID, ".", step.StepID))
		}
	}
	if !slices.Equal(got, want) || pages < 5 || pages > 8 {
		t.Errorf("got %d rows on %d pages, want %d in order on 5 to 8", len(got), pages, len(want))
	}
}
