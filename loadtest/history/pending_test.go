package history

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

var varied = flag.Bool("varied", false, "give each pending job its own script, arguments, folder, output and submit line, and not only its own name")

// BenchmarkPending has separately submitted jobs wait for a node that another job fills.
func BenchmarkPending(b *testing.B) {
	conf := clustertest.Conf(b, fmt.Sprintf("SlurmdParameters=config_overrides\nMaxJobCount=%d\n"+
		"NodeName=n1 NodeHostname=localhost CPUs=1\nPartitionName=main Nodes=ALL Default=YES\n", 2**jobs))
	for b.Loop() {
		c := clustertest.Start(b, clustertest.Options{ConfPath: conf, ClickHouse: true})
		c.Run("sbatch", "-o", os.DevNull, "--wrap", "sleep 3600")
		submitPending(b, c)
		c.Run("sluice", "sql", "SELECT 1") // It waits for accounting.
		one := func() []string { return []string{"squeue", "-j", fmt.Sprint(2 + rand.IntN(*jobs))} }
		b.ReportMetric(medianMillis(b, c, 21, " PD ", one), "squeue-j-ms")
		b.ReportMetric(memoryMiB(b, servicesPID(b, c), "VmRSS"), "MiB")
		b.ReportMetric(memoryMiB(b, servicesPID(b, c), "VmHWM"), "peak-MiB")

		token, began := c.Token(), time.Now()
		if page := c.HTTP(token, "POST /sluice/v1/call/queue", `{"order": "-priority", "limit": 100}`); page.At("records") != fmt.Sprint(*jobs+1) {
			b.Fatalf("the workbench's page of the queue: %.300v", page)
		}
		b.ReportMetric(time.Since(began).Seconds()*1000, "sorted-page-ms")

		c.Crash()
		began = time.Now()
		c.Up()
		c.Run("sbatch", "--hold", "--wrap", "true")
		b.ReportMetric(time.Since(began).Seconds(), "restart-s")
	}
}

func pendingJob(i int) api.JobRequest {
	name := fmt.Sprint("sample", i)
	job := api.JobRequest{Script: "#!/bin/sh\ntrue\n", Name: name, Chdir: os.TempDir(), Output: os.DevNull}
	if *varied {
		job.Script, job.Args = job.Script+"# "+name+"\n", []string{"--reads", name + ".fastq.gz"}
		job.Chdir, job.Output, job.Command = "/scratch/genomes/batch-7/"+name, "logs/"+name+"-%j.out", "/home/ann/pipeline/align.sh"
		job.Time, job.SubmitHost = api.Value(fmt.Sprint(10+i%500)), "login1"
		job.SubmitLine = fmt.Sprintf("sbatch -J %s -t %s -o %s %s --reads %s", name, job.Time, job.Output, job.Command, job.Args[1])
	}
	return job
}

func submitPending(b *testing.B, c *clustertest.Cluster) {
	each := func(yield func(api.JobRequest) bool) {
		for i := range *jobs {
			if !yield(pendingJob(i)) {
				return
			}
		}
	}
	began := time.Now()
	for batch, err := range c.Client().SubmitAll(b.Context(), each, client.Pipeline{}) {
		must(b, err)
		if refusal := batch.Results[0].Error; refusal != nil {
			b.Fatal(refusal)
		}
	}
	b.ReportMetric(float64(*jobs)/time.Since(began).Seconds(), "submitted/s")
}
