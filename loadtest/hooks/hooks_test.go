package hooks

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	simpleFilter = `function slurm_job_submit(job, partitions, uid)
  if job.time_limit == slurm.NO_VAL then job.time_limit = 30 end
  if job.partition == nil and job.tres_per_node ~= nil then job.partition = "gpu" end
  job.comment = "from " .. uid
  return slurm.SUCCESS
end`
	hangingStager = `function slurm_bb_job_process() return slurm.SUCCESS end
function slurm_bb_setup() return slurm.SUCCESS end
function slurm_bb_data_in() os.execute("sleep 3600") end
function slurm_bb_job_teardown() return slurm.SUCCESS end`
)

func start(b *testing.B, setting string) (*clustertest.Cluster, string) {
	dir := clustertest.SharedDir(b)
	for name, text := range map[string]string{
		"slurm.conf": clustertest.DefaultConf + "\nMaxJobCount=5000000 " + setting, "job_submit.lua": simpleFilter, "burst_buffer.lua": hangingStager,
		"staged.sh": "#!/bin/sh\n#BB_LUA\n",
	} {
		logtest.Must(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return clustertest.Start(b, clustertest.Options{ConfPath: filepath.Join(dir, "slurm.conf"), ClickHouse: true}), dir
}

// BenchmarkBesideHungStaging runs 2,000 tasks of an array.
func BenchmarkBesideHungStaging(b *testing.B) {
	const tasks = 2000
	for _, hung := range []int{0, 100} {
		b.Run(fmt.Sprint(hung, "_hung"), func(b *testing.B) {
			c, dir := start(b, "MaxArraySize=10000 BurstBufferType=burst_buffer/lua")
			for range hung {
				c.Run("sbatch", filepath.Join(dir, "staged.sh"))
			}
			for strings.Count(c.Run("sluice", "audit", "log"), "slurm_bb_setup") < hung {
				time.Sleep(100 * time.Millisecond)
			}
			for b.Loop() {
				c.Run("sbatch", "--wait", fmt.Sprint("--array=1-", tasks), "--output=/dev/null", "--chdir=/", "--wrap=true")
			}
			b.ReportMetric(float64(tasks*b.N)/b.Elapsed().Seconds(), "jobs/s")
		})
	}
}

// BenchmarkJobSubmit submits 20,000 held jobs, 100 to a request and one request at a time.
func BenchmarkJobSubmit(b *testing.B) {
	const requests, each = 200, 100
	for name, setting := range map[string]string{"plain": "", "lua": "JobSubmitPlugins=lua"} {
		b.Run(name, func(b *testing.B) {
			c, _ := start(b, setting)
			conn, err := client.Connect(b.Context(), client.WithEnv(c.Getenv))
			logtest.Must(b, err)
			defer conn.Close()
			jobs := slices.Repeat([]api.JobRequest{{Script: "#!/bin/sh\ntrue", Hold: true}}, each)
			for b.Loop() {
				for range requests {
					var reply api.SubmitReply
					if err := conn.Call(b.Context(), api.OpSubmit, &api.SubmitRequest{Jobs: jobs}, &reply); err != nil || reply.Results[0].Error != nil {
						b.Fatal(err, reply.Results)
					}
				}
			}
			b.ReportMetric(float64(requests*each*b.N)/b.Elapsed().Seconds(), "jobs/s")
		})
	}
}
