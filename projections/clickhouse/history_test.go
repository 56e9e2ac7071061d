package clickhouse_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const now = 1000

func open(t testing.TB) *clickhouse.DB {
	t.Helper()
	engine := chdbtest.Start(t, chdbtest.Options(t))
	db, err := clickhouse.Open(t.Context(), engine.DSN())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func attempt(id uint64, state api.JobState, submit, eligible, start, end int64) clickhouse.Attempt {
	job := api.Job{
		JobID: id, Owner: api.Owner{User: "alice", UID: 1001, Group: "lab", GID: 100},
		Spec:  api.JobSpec{Name: "align", Partitions: []string{"cpu"}, TimeLimit: 60, WorkDir: "/home/alice/work"},
		State: state, SubmitTime: submit, EligibleTime: eligible, StartTime: start, EndTime: end,
		Partition: "cpu", Nodes: 1, CPUs: 2, Mem: 1024,
	}
	if start != 0 {
		job.NodeList, job.Shares = "c1", []api.Share{{Node: "c1", CPUs: 2}}
	}
	return clickhouse.Attempt{Record: api.Record{Job: job}, Sequence: 1}
}

func with(a clickhouse.Attempt, change func(*api.Job)) clickhouse.Attempt {
	change(&a.Job)
	return a
}

func write(t testing.TB, db *clickhouse.DB, attempts ...clickhouse.Attempt) {
	t.Helper()
	rows := make([]*clickhouse.Attempt, len(attempts))
	for i := range attempts {
		rows[i] = &attempts[i]
	}
	if err := db.WriteJobs(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
}

// history reads every page, and checks that each would fit in a message.
func history(t *testing.T, db *clickhouse.DB, req api.HistoryRequest) (all []api.Record, pages int) {
	t.Helper()
	for {
		records, next, err := db.History(t.Context(), &req, now)
		if encoded, _ := json.Marshal(records); err != nil || len(encoded) > api.MaxMessageBytes {
			t.Fatalf("%+v: a page of %d bytes, %v", req, len(encoded), err)
		}
		all, pages = append(all, records...), pages+1
		if req.After = next; next == "" {
			return all, pages
		}
	}
}

func listed(t *testing.T, db *clickhouse.DB, request string) string {
	t.Helper()
	var req api.HistoryRequest
	if err := json.Unmarshal([]byte(request), &req); err != nil {
		t.Fatal(err)
	}
	records, _ := history(t, db, req)
	var ids []string
	for _, record := range records {
		ids = append(ids, jobref.Format(&record.Job)+strings.Repeat("'", record.Job.Restarts))
	}
	return strings.Join(ids, " ")
}

func expectListed(t *testing.T, db *clickhouse.DB, want map[string]string) {
	t.Helper()
	for request, ids := range want {
		if got := listed(t, db, request); got != ids {
			t.Errorf("%s: got %q, want %q", request, got, ids)
		}
	}
}

func TestPeriodsAndStatesFollowSacct(t *testing.T) {
	db := open(t)
	write(t, db,
		attempt(1, api.Completed, 100, 100, 200, 300),
		attempt(2, api.Running, 100, 100, 400, 0),
		attempt(3, api.Pending, 500, 500, 0, 0),
		attempt(4, api.Pending, 100, 0, 0, 0),    // held
		attempt(5, api.Pending, 100, 2000, 0, 0), // to begin later
		attempt(6, api.Cancelled, 100, 0, 0, 600),
		attempt(7, api.Requeued, 100, 100, 100, 150),
		with(attempt(7, api.Failed, 150, 160, 700, 800), func(j *api.Job) { j.Restarts = 1 }))
	expectListed(t, db, map[string]string{
		`{}`:                                             "1 2 3 7'",
		`{"duplicates":true}`:                            "1 2 3 7 7'",
		`{"since":300}`:                                  "1 2 3 7'",
		`{"since":301,"until":499}`:                      "2 7'",
		`{"until":155}`:                                  "1 2 7",
		`{"until":99}`:                                   "",
		`{"until":9999999999}`:                           "1 2 3 5 7'",
		`{"filter":{"ids":[6,5,4,99]}}`:                  "4 5 6",
		`{"filter":{"ids":[1,2]},"since":301}`:           "2",
		`{"filter":{"states":["REQUEUED"]}}`:             "7",
		`{"filter":{"states":["CANCELLED"]}}`:            "6",
		`{"filter":{"states":["PENDING"]},"since":1000}`: "3",
		`{"filter":{"states":["PENDING"]},"since":250,"until":260}`:             "2 7'",
		`{"filter":{"states":["PENDING"],"ids":[4,5]}}`:                         "",
		`{"filter":{"states":["RUNNING"]},"since":1000}`:                        "2",
		`{"filter":{"states":["RUNNING"]},"since":250,"until":250}`:             "1",
		`{"filter":{"states":["COMPLETED"]},"since":200,"until":299}`:           "",
		`{"filter":{"states":["COMPLETED","FAILED","RUNNING"]},"since":300}`:    "1 2 7'",
		`{"filter":{"states":["COMPLETED","FAILED"]},"since":301,"until":1000}`: "7'",
	})
}

func TestFilters(t *testing.T) {
	db := open(t)
	write(t, db, attempt(1, api.Running, 1, 1, 1, 0),
		with(attempt(2, api.Running, 1, 1, 1, 0), func(j *api.Job) {
			j.Owner = api.Owner{User: "bob", UID: 1002, Group: "ops", GID: 200}
			j.Spec = api.JobSpec{Name: "train", Account: "Physics", QOS: "high", WCKey: "k", TimeLimit: api.Unlimited,
				Licenses: []api.License{{Name: "matlab", Count: 2}}, Resources: api.Resources{Constraint: "[a100*2&nvme]|big"}}
			j.Partition, j.Nodes, j.CPUs, j.Backfilled, j.Shares = "gpu", 2, 16, true, []api.Share{{Node: "g1"}, {Node: "g2"}}
		}),
		with(attempt(3, api.Pending, 1, 1, 0, 0), func(j *api.Job) { j.Partition, j.Reason = "cpu,gpu", "Dependency" }))
	expectListed(t, db, map[string]string{
		`{"filter":{"users":["bob"]}}`:                   "2",
		`{"filter":{"users":["1001","nobody"]}}`:         "1 3",
		`{"filter":{"users":["bob"],"names":["align"]}}`: "",
		`{"filter":{"partitions":["gpu"]}}`:              "2 3",
		`{"filter":{"accounts":["PHYSICS"]}}`:            "2",
		`{"filter":{"qos":["high"],"wckeys":["k"]}}`:     "2",
		`{"filter":{"licenses":["matlab"]}}`:             "2",
		`{"filter":{"nodes":"g[2-9]"}}`:                  "2",
		`{"groups":["lab"]}`:                             "1 3",
		`{"groups":["200"]}`:                             "2",
		`{"reasons":["dependency"]}`:                     "3",
		`{"reasons":["None"]}`:                           "1 2",
		`{"constraints":["a100","big"]}`:                 "2",
		`{"constraints":["a100","a10"]}`:                 "",
		`{"backfilled":true}`:                            "2",
		`{"backfilled":false}`:                           "1",
		`{"node_count":{"min":2,"max":-1}}`:              "2",
		`{"cpu_count":{"min":1,"max":2}}`:                "1 3",
		`{"time_limit":{"min":60,"max":60}}`:             "1 3",
		`{"time_limit":{"min":61,"max":-1}}`:             "2",
	})
	for _, bad := range []api.HistoryRequest{
		{After: "1.2.3 OR 1"}, {Filter: api.JobFilter{IDs: []api.Value{"x"}}}, {Filter: api.JobFilter{Nodes: "c[1-"}},
	} {
		if _, _, err := db.History(t.Context(), &bad, now); err == nil || !strings.Contains(err.Error(), "Invalid") {
			t.Errorf("%+v: got %v", bad, err)
		}
	}
}

func TestArraysListInTaskOrder(t *testing.T) {
	db := open(t)
	part := func(id uint64, task *uint32, tasks string) clickhouse.Attempt {
		return with(attempt(id, api.Pending, 1, 1, 0, 0), func(j *api.Job) { j.Array = &api.ArrayPart{JobID: 10, Task: task, Tasks: tasks} })
	}
	write(t, db, attempt(16, api.Pending, 1, 1, 0, 0), part(10, nil, "2-5"), part(12, new(uint32(1)), ""), part(11, new(uint32(0)), ""))
	expectListed(t, db, map[string]string{
		`{}`:                                        "10_0 10_1 10_[2-5] 16",
		`{"filter":{"ids":[10]}}`:                   "10_0 10_1 10_[2-5]",
		`{"filter":{"ids":[12]}}`:                   "10_1",
		`{"filter":{"ids":["10_0","10_4"]}}`:        "10_0 10_4",
		`{"filter":{"ids":["10_[1-3]",16]}}`:        "10_1 10_[2-3] 16",
		`{"filter":{"ids":["10_9","16_1","12_1"]}}`: "",
	})
}

func TestNamesAreOnlyText(t *testing.T) {
	db := open(t)
	names := []string{"", "it's", `a\`, `\'`, `\N`, "tab\tline\nreturn\r", "nul\x00", "\xff\xfe", "é😀", "{p0:String}", "?", "%s", "'] OR 1 --", `"`}
	var attempts []clickhouse.Attempt
	for i, name := range names {
		attempts = append(attempts, with(attempt(uint64(i+1), api.Pending, 1, 1, 0, 0), func(j *api.Job) { j.Spec.Name = name }))
	}
	write(t, db, attempts...)
	for i, name := range names {
		got, _ := history(t, db, api.HistoryRequest{Filter: api.JobFilter{Names: []string{name}}})
		if diff := cmp.Diff([]api.Record{attempts[i].Record}, got); diff != "" {
			t.Errorf("%q: %s", name, diff)
		}
	}
}

func TestRowsInAnyOrderAndRepeatedGiveTheSameAnswer(t *testing.T) {
	db := open(t)
	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	var rows []clickhouse.Attempt
	var want []api.Record
	for id := range uint64(2000) {
		life := []clickhouse.Attempt{
			attempt(id+1, api.Pending, 1, 1, 0, 0), attempt(id+1, api.Running, 1, 1, 2, 0), attempt(id+1, api.Completed, 1, 1, 2, 3),
		}[:1+random.IntN(3)]
		for i := range life {
			life[i].Sequence += uint64(i)
		}
		rows = slices.Concat(rows, life, life[:random.IntN(len(life)+1)])
		if len(life) < 3 {
			want = append(want, life[len(life)-1].Record)
		}
	}
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	for batch := range slices.Chunk(rows, 1500) {
		write(t, db, batch...)
	}
	// The early rows of finished jobs would match this period.
	if got, _ := history(t, db, api.HistoryRequest{Since: 10}); !cmp.Equal(want, got) {
		t.Errorf("got %d unfinished jobs, want %d", len(got), len(want))
	}
}

func TestPagesMissNothingAndFitAMessage(t *testing.T) {
	db := open(t)
	const jobs, restarts = 2000, 3
	var rows []clickhouse.Attempt
	for i := range jobs * restarts {
		rows = append(rows, with(attempt(uint64(i/restarts+1), api.Requeued, 1, 1, 1, 2), func(j *api.Job) {
			if j.Restarts = i % restarts; i >= 5900 {
				j.Spec.Comment = strings.Repeat("<", 40_000)
			}
		}))
	}
	write(t, db, rows...)
	all, pages := history(t, db, api.HistoryRequest{Duplicates: true})
	latest, _ := history(t, db, api.HistoryRequest{})
	if pages < 4 || len(all) != len(rows) || len(latest) != jobs {
		t.Fatalf("got %d attempts in %d pages, and %d jobs", len(all), pages, len(latest))
	}
	for i, record := range all {
		if !cmp.Equal(keyOf(record), keyOf(rows[i].Record)) || latest[i/restarts].Job.Restarts != restarts-1 {
			t.Fatalf("record %d is %v, and its job's latest is %v", i, keyOf(record), keyOf(latest[i/restarts]))
		}
	}
}

func keyOf(r api.Record) [2]uint64 { return [2]uint64{r.Job.JobID, uint64(r.Job.Restarts)} }
