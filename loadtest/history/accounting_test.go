package history

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// The history begins at firstSubmit, and grows as at the busiest sites: by 15 million jobs a day.
	firstSubmit   = 1_700_006_400
	jobsPerSecond = 175
	users         = 1000
	rowsPerInsert = 100_000
	// listedShare is the part of the history that sacct lists.
	listedShare = 15
)

// BenchmarkAccounting asks a cluster about finished jobs that were put straight into its database.
func BenchmarkAccounting(b *testing.B) {
	engine := chdbtest.Start(b, chdbtest.Options(b))
	c := clustertest.Start(b, clustertest.Options{ClickHouse: true, Env: []string{"SLUICE_CLICKHOUSE_DSN=" + engine.DSN()}})
	c.Run("sluice", "sql", "SELECT 1") // It waits for the tables.
	fill(b, engine.DSN())
	clustertest.Await(b, "the merges to end", func() bool {
		return c.Run("sluice", "sql", "--format=tsv", "--noheader", "SELECT count() FROM system.merges") == "0"
	})
	date := func(job int) string {
		return time.Unix(int64(firstSubmit+job/jobsPerSecond), 0).Format("2006-01-02T15:04:05")
	}
	for b.Loop() {
		one := func() []string { return []string{"sacct", "-j", fmt.Sprint(1 + rand.IntN(*jobs))} }
		b.ReportMetric(medianMillis(b, c, 21, "COMPLETED", one), "sacct-j-ms")
		report := func() []string {
			return []string{"sreport", "user", "top", fmt.Sprint("TopCount=", users), "Start=" + date(0)}
		}
		b.ReportMetric(medianMillis(b, c, 3, "user999", report), "sreport-ms")

		listed := *jobs / listedShare / jobsPerSecond * jobsPerSecond
		seconds, peak := listing(b, c, listed, "sacct", "-a", "-X", "-n", "-S", date(0), "-E", date(listed-1))
		b.ReportMetric(seconds, "sacct-all-s")
		b.ReportMetric(peak, "sacct-all-MiB")
	}
}

func fill(b *testing.B, dsn string) {
	db, err := clickhouse.Open(b.Context(), dsn)
	must(b, err)
	for first := 0; first < *jobs; first += rowsPerInsert {
		rows := make([]*clickhouse.Attempt, min(rowsPerInsert, *jobs-first))
		for i := range rows {
			rows[i] = finished(first + i)
		}
		must(b, db.WriteJobs(b.Context(), rows))
	}
	must(b, db.Close())
}

func finished(index int) *clickhouse.Attempt {
	at, user := int64(firstSubmit+index/jobsPerSecond), rand.IntN(users)
	job := api.Job{
		JobID: uint64(index + 1), Owner: api.Owner{User: fmt.Sprint("user", user), UID: uint32(1000 + user), Group: "lab", GID: 100},
		Spec: api.JobSpec{
			Name: "align", Account: fmt.Sprint("lab", user%50), Partitions: []string{"cpu"}, TimeLimit: 60, WorkDir: "/home/work",
			SubmitLine: fmt.Sprint("sbatch align.sh sample", index),
		},
		State: api.Completed, SubmitTime: at, EligibleTime: at, StartTime: at + 1, EndTime: at + 2 + rand.Int64N(600),
		Partition: "cpu", Nodes: 1, CPUs: 2, Mem: 1024, NodeList: "c1", Shares: []api.Share{{Node: "c1", CPUs: 2}},
	}
	steps := []api.Step{{StepID: api.BatchStep, Name: "batch", State: api.Completed, StartTime: job.StartTime, EndTime: job.EndTime}}
	return &clickhouse.Attempt{Record: api.Record{Job: job, Steps: steps}, Sequence: 1}
}
