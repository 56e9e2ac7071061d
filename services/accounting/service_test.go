package accounting_test

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/chdb"
	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func startEngine(t testing.TB) *chdb.Engine { return chdbtest.Start(t, chdbtest.Options(t)) }

// connect goes to ClickHouse directly.
func (s *site) connect(dsn string) ch.Conn {
	options, err := ch.ParseDSN(dsn)
	s.check(err)
	conn, err := ch.Open(options)
	s.check(err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// workload leaves a requeued job 1, and an array 2 with one task done and two waiting.
func (s *site) workload() {
	array := submitted(2)
	array.Array = &api.ArraySpec{Tasks: "0-2"}
	s.append(submitted(1), array)
	s.append(started(1, 0)...)
	s.append(&events.JobRequeued{Job: 1, Outcome: api.Requeued}, &events.ArraySplit{Job: 2, Tasks: "0"})
	s.append(slices.Concat(started(1, 1), started(3, 0))...)
	s.append(slices.Concat(completed(1, 1), completed(3, 0))...)
}

func TestQuerySeesEveryAcknowledgedChange(t *testing.T) {
	s := newSite(t, api.StoreFlags{})
	s.serve(startEngine(t).DSN())
	for id := uint64(1); id <= 10; id++ {
		name := strconv.FormatUint(id, 10)
		s.append(submitted(id))
		s.expect(id, name+" PENDING")
		s.append(started(id, 0)...)
		s.expect(id, name+" RUNNING/RUNNING")
		s.append(completed(id, 0)...)
		s.expect(id, name+" COMPLETED/COMPLETED")
	}
}

func TestPollsGetWhatClickHouseWouldSay(t *testing.T) {
	s := newSite(t, api.StoreFlags{})
	s.serve(startEngine(t).DSN())
	s.workload()
	s.append(append([]events.Event{submitted(5), submitted(6)}, started(6, 0)...)...)
	for _, ids := range [][]api.Value{{"1"}, {"6", "1", "5", "6"}, {"2"}, {"3", "5"}, {"5", "99"}, {"2_1"}} {
		for _, steps := range []bool{false, true} {
			poll := api.HistoryRequest{Filter: api.JobFilter{IDs: ids}, Steps: steps}
			got, err := s.history(poll)
			s.check(err)
			poll.Since = 1 // This changes no answer, and only ClickHouse takes it.
			want, err := s.history(poll)
			if diff := cmp.Diff(want, got); err != nil || len(got) == 0 || diff != "" {
				t.Errorf("%v: %d records, %v\n%s", ids, len(got), err, diff)
			}
		}
	}
}

func TestArrayEndsWithOneRowForEachTask(t *testing.T) {
	s := newSite(t, api.StoreFlags{})
	s.serve(startEngine(t).DSN())
	s.workload()
	s.expect(2, "2_0 COMPLETED/COMPLETED, 2_[1-2] PENDING")
	s.append(&events.ArraySplit{Job: 2, Tasks: "2"})
	s.append(started(2, 0)...)
	s.append(started(4, 0)...)
	s.expect(2, "2_0 COMPLETED/COMPLETED, 2_1 RUNNING/RUNNING, 2_2 RUNNING/RUNNING")
}

func TestRebuildOverExistingRowsChangesNoAnswer(t *testing.T) {
	s, engine := newSite(t, api.StoreFlags{}), startEngine(t)
	answers := func() []any {
		records, err := s.history(api.HistoryRequest{Duplicates: true, Steps: true})
		s.check(err)
		rows, err := s.sql("SELECT * FROM jobs LEFT JOIN steps USING (job_id, restarts) WHERE end_time > 0 ORDER BY job_id, restarts")
		if s.check(err); len(records) != 4 || rows == "" {
			t.Fatalf("got %d records, and the rows %q", len(records), rows)
		}
		return []any{records, strings.Count(rows, `"COMPLETED"`), strings.Count(rows, `"REQUEUED"`)}
	}
	stop := s.serve(engine.DSN())
	s.workload()
	want := answers()
	for _, loss := range []string{"SELECT 'nothing'", "TRUNCATE TABLE checkpoint", "DROP DATABASE sluice SYNC"} {
		stop()
		s.check(s.connect(engine.DSN()).Exec(t.Context(), loss))
		stop = s.serve(engine.DSN())
		if diff := cmp.Diff(want, answers()); diff != "" {
			t.Errorf("after %s: %s", loss, diff)
		}
	}
}

func TestHistoryCatchesUpAfterAnOutage(t *testing.T) {
	s, options := newSite(t, api.StoreFlags{}), chdbtest.Options(t)
	engine := chdbtest.Start(t, options)
	options.TCPPort, options.HTTPPort = engine.Ports()
	s.serve(engine.DSN())
	s.expect(1, "")
	s.check(engine.Close())
	s.workload()
	for range 2 {
		if _, err := s.history(api.HistoryRequest{}); !api.HasCode(err, api.CodeNoAccounting) || strings.Contains(err.Error(), options.Password) {
			t.Fatalf("during the outage: %v", err)
		}
	}
	chdbtest.Start(t, options)
	s.await("the end of the outage", func() bool { _, err := s.history(api.HistoryRequest{}); return err == nil })
	s.expect(1, "1 REQUEUED/RUNNING, 1 COMPLETED/COMPLETED")
}

func (s *site) expectRefusal(dsn, want string) {
	s.t.Helper()
	defer s.serve(dsn)()
	if _, err := s.history(api.HistoryRequest{}); !api.HasCode(err, api.CodeNoAccounting) ||
		!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
		s.t.Errorf("got %v, want %q", err, want)
	}
}

func TestWithoutADatabaseQueriesGetAdvice(t *testing.T) {
	s := newSite(t, api.StoreFlags{})
	s.expectRefusal("", "install npm")
	s.expectRefusal("clickhouse://u:secret@127.0.0.1:port", "clickhouse://USER:PASSWORD@")
}

func TestWrongDatabaseIsRefusedAndLeftAlone(t *testing.T) {
	first, second, dsn := newSite(t, api.StoreFlags{}), newSite(t, api.StoreFlags{}), startEngine(t).DSN()
	first.append(submitted(77))
	stop := first.serve(dsn)
	_, err := first.sql("SELECT 1")
	first.check(err)

	second.expectRefusal(dsn, "it has 2 frames, and this log only 1")
	second.workload()
	second.expectRefusal(dsn, "another log")
	if rows, err := first.sql("SELECT job_id FROM jobs"); rows != "[77]" {
		t.Errorf("got %s, %v", rows, err)
	}

	stop()
	first.check(first.connect(dsn).Exec(t.Context(), "INSERT INTO migrations (version) SELECT 999"))
	first.expectRefusal(dsn, "upgrade Sluice")
}

func (s *site) submitWithPayloads(id uint64) {
	hasher := payloads.NewHasher([]byte("key"), "alice")
	script, env := hasher.Script("#!/bin/sh\necho \xff"), hasher.Env([]string{"A=1", "B=two\nlines"})
	refs, err := s.store.Put(s.t.Context(), []payloads.Payload{script, env})
	s.check(err)
	job := submitted(id)
	job.Script, job.Env = refs.Of(script), refs.Of(env)
	s.append(job)
}

func TestScriptsAndEnvironmentsGoOnlyToOwnersAndAdministrators(t *testing.T) {
	s := newSite(t, api.StoreFlags{Script: true, Env: true})
	s.serve(startEngine(t).DSN())
	s.submitWithPayloads(1)
	for _, c := range []struct {
		user string
		req  api.StoredRequest
		want api.StoredReply
		code api.Code
	}{
		{"alice", api.StoredRequest{JobID: 1, Kind: api.StoredScript}, api.StoredReply{Script: "#!/bin/sh\necho \xff"}, ""},
		{"admin", api.StoredRequest{JobID: 1, Kind: api.StoredEnv}, api.StoredReply{Env: []string{"A=1", "B=two\nlines"}}, ""},
		{"bob", api.StoredRequest{JobID: 1, Kind: api.StoredScript}, api.StoredReply{}, api.CodeAccessDenied},
		{"alice", api.StoredRequest{JobID: 2, Kind: api.StoredEnv}, api.StoredReply{}, api.CodeInvalidJobID},
		{"alice", api.StoredRequest{JobID: 1}, api.StoredReply{}, api.CodeBadRequest},
	} {
		var got api.StoredReply
		if err := s.call(c.user, api.OpStored, &c.req, &got); !cmp.Equal(c.want, got) || (err != nil || c.code != "") && !api.HasCode(err, c.code) {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestOnlyWhatTheSiteAsksForIsKept(t *testing.T) {
	s := newSite(t, api.StoreFlags{Env: true})
	s.serve(startEngine(t).DSN())
	s.submitWithPayloads(1)
	if rows, err := s.sql("SELECT comment, (SELECT groupArray(left(content, 3)) FROM payloads) FROM jobs"); rows != `["",["A=1"]]` {
		t.Errorf("got %s, %v", rows, err)
	}
}

func TestSQLIsReadOnlyAndForAdministrators(t *testing.T) {
	s := newSite(t, api.StoreFlags{})
	s.serve(startEngine(t).DSN())
	s.workload()
	if err := s.call("alice", api.OpSQL, &api.SQLRequest{Query: "SELECT 1"}, &api.SQLReply{}); !api.HasCode(err, api.CodeAccessDenied) {
		t.Errorf("an ordinary user got %v", err)
	}
	for _, c := range [][2]string{
		{"DROP TABLE job_rows", "readonly"},
		{"INSERT INTO migrations (version) SELECT 9", "readonly"},
		{"SELECT 1 SETTINGS readonly = 0", "readonly"},
		{"SELEC 1", "Syntax error"},
		{" ", "empty"},
		{"SELECT number, repeat('x', 100) FROM system.numbers", "add a LIMIT"},
		{"USE system", ""},
		{"SELECT sum(job_count), countIf(end_time IS NULL), sum(array_task_id) FROM jobs;", "[5,1,0]"},
		{"SELECT sum(user_cpu_seconds) FROM steps", "[3]"},
		{"SELECT state, count() FROM steps GROUP BY state WITH TOTALS ORDER BY state", `["",3]`},
		{"DESCRIBE steps", `["max_rss_bytes","Int64"`},
		{"SELECT '?<', NULL, 0/0, [1], (1, 'a'), map('k', 2), toDecimal32(1.5, 1), toInt128(7), toFloat32(0.1)", `["?<",null,null,[1],[1,"a"],{"k":2},"1.5",7,0.1]`},
		{"SELECT toDate('2030-01-02'), toNullable(toDateTime('2030-01-02 03:04:05'))", `["2030-01-02","2030-01-02 03:04:05"]`},
	} {
		got, err := s.sql(c[0])
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c[1]) {
			t.Errorf("%s: got %.300s, want %s", c[0], got, c[1])
		}
	}
}

func TestAnalystRunsTheManualsQueriesAndReadsNoScript(t *testing.T) {
	s, engine := newSite(t, api.StoreFlags{Script: true}), startEngine(t)
	s.serve(engine.DSN())
	s.workload()
	s.expect(1, "1 REQUEUED/RUNNING, 1 COMPLETED/COMPLETED")
	analyst := s.connect(engine.AnalystDSN())
	// No query has asked for the steps, so they come by themselves.
	s.await("the steps", func() bool {
		var count uint64
		s.check(analyst.QueryRow(t.Context(), "SELECT count() FROM steps").Scan(&count))
		return count == 3
	})
	if err := analyst.Exec(t.Context(), "SELECT content FROM payloads"); err == nil || !strings.Contains(err.Error(), "privileges") {
		t.Errorf("reading scripts gave %v", err)
	}

	manual, err := os.ReadFile("../../docs/clickhouse.md")
	s.check(err)
	examples := regexp.MustCompile("(?s)```sql\n(SELECT.*?)```").FindAllSubmatch(manual, -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		rows, err := analyst.Query(t.Context(), string(example[1]))
		if s.check(err); !rows.Next() {
			t.Errorf("no rows (%v) from\n%s", rows.Err(), example[1])
		}
		s.check(rows.Close())
	}
	var columns []string
	s.check(analyst.QueryRow(t.Context(), "SELECT groupArray(name) FROM system.columns WHERE table IN ('jobs', 'steps', 'node_periods')").Scan(&columns))
	if missing := slices.DeleteFunc(slices.Clone(columns), func(c string) bool { return strings.Contains(string(manual), "`"+c+"`") }); len(columns) == 0 || len(missing) > 0 {
		t.Errorf("of %d columns, the manual lacks %v", len(columns), missing)
	}
}

// BenchmarkChangeToAnswer is the time from appending a frame until a query has shown it.
func BenchmarkChangeToAnswer(b *testing.B) {
	s := newSite(b, api.StoreFlags{})
	s.serve(startEngine(b).DSN())
	for id := uint64(1); b.Loop(); id++ {
		s.append(submitted(id))
		s.expect(id, strconv.FormatUint(id, 10)+" PENDING")
	}
}
