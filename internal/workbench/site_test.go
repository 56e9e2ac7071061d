package workbench_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/agent/gpu/gputest"
	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// hostile is a job's name that must stay text in a page, in SQL and in a spreadsheet.
const hostile = `=1+1<img src=x onerror="document.title='hit'">'); DROP TABLE jobs; --`

// site is a cluster with a month of made-up history and some jobs of the present.
type site struct {
	*clustertest.Cluster
	// training keeps a GPU and a core busy, and waiting stands behind it.
	training, waiting string
	// coreSeconds is what the history's jobs of the account optics held.
	coreSeconds int64
}

const siteConf = `ClusterName=aurora
FirstJobId=100001
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
PriorityType=priority/multifactor
PriorityWeightJobSize=10000
JobAcctGatherFrequency=1
DefMemPerCPU=2000
KillWait=1
NodeName=c[01-%02d] NodeHostname=localhost CPUs=64 RealMemory=256000
NodeName=g[1-%d] NodeHostname=localhost CPUs=32 RealMemory=512000 Gres=gpu:a100:4
PartitionName=batch Nodes=c[01-%02[1]d] Default=YES DefaultTime=4:00:00
PartitionName=gpu Nodes=g[1-%[2]d] DefaultTime=12:00:00
PartitionName=debug Nodes=c[01-02] MaxTime=30
`

func startSite(t *testing.T) *site {
	t.Helper()
	findChromium(t)
	driver, cpuNodes, gpuNodes := clustertest.SharedDir(t), 4, 1
	if *screenshots != "" {
		cpuNodes, gpuNodes = 56, 8
	}
	for name, text := range map[string]string{"count": "4", "0/busy": "87", "1/busy": "0", "2/busy": "64", "3/busy": "91"} {
		path := filepath.Join(driver, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	s := &site{Cluster: clustertest.Start(t, clustertest.Options{
		ConfPath: clustertest.Conf(t, fmt.Sprintf(siteConf, cpuNodes, gpuNodes)), ClickHouse: true, Env: gputest.StandIn(t, driver),
	})}
	if err := s.Client().Import(t.Context(), s.history()); err != nil {
		t.Fatal(err)
	}
	s.Run("sacctmgr", "-i", "add", "account", "optics,genomics,climate,vision", "Fairshare=10")
	s.training = s.sbatch("-J", "train-resnet", "-A", "vision", "-p", "gpu", "-w", "g1", "--gpus=1", "-c8", "--wrap",
		"while :; do head -c 20000000 /dev/zero | tail -c 9000000 | cksum; sleep 0.7; done")
	s.sbatch("-J", "notebook", "-A", "optics", "-p", "gpu", "-w", "g1", "--gpus=1", "--wrap", "sleep 9999")
	for i := range cpuNodes * 3 / 4 {
		s.sbatch("-J", []string{"wrf-forecast", "bwa-align", "raytrace"}[i%3], "-A", []string{"climate", "genomics", "optics"}[i%3],
			fmt.Sprint("-c", []int{64, 40, 48, 33}[i%4]), "--wrap", "sleep 9999")
	}
	for i := 2; i < gpuNodes; i++ {
		s.sbatch("-J", "finetune", "-A", "vision", "-p", "gpu", fmt.Sprint("-wg", i), fmt.Sprint("--gpus=", 4-i%2), "-c16", "--wrap", "sleep 9999")
	}
	s.waiting = s.sbatch("-J", "train-large", "-A", "vision", "-p", "gpu", "-N1", "-w", "g1", "--gpus=4", "--wrap", "true")
	s.sbatch("-J", hostile, "-H", "--wrap", "true")
	return s
}

func (s *site) sbatch(args ...string) string {
	return s.Run("sbatch", append([]string{"--parsable", "-o", "/dev/null", "-D", "/"}, args...)...)
}

const historyJobs = 3000

func (s *site) history() (records []api.Record) {
	dice, now := rand.New(rand.NewPCG(1, 1)), time.Now().Unix()
	for id := range uint64(historyJobs) {
		user, seconds := dice.IntN(12), 60+dice.Int64N(1+dice.Int64N(40_000))
		end := now - 60 - dice.Int64N(27*86400)
		job := api.Job{
			JobID: id + 1, Owner: api.Owner{User: fmt.Sprintf("user%02d", user+1)}, Partition: "batch", Nodes: 1, NodeList: "c01", CPUs: 1 << dice.IntN(7),
			State:      []api.JobState{api.Failed, api.Timeout, api.Cancelled, api.Completed}[min(dice.IntN(20), 3)],
			SubmitTime: end - seconds - 30, EligibleTime: end - seconds - 30, StartTime: end - seconds, EndTime: end,
		}
		job.Spec = api.JobSpec{Name: []string{"raytrace", "bwa-align", "wrf-forecast", "finetune"}[user%4], Account: []string{"optics", "genomics", "climate", "vision"}[user%4]}
		var grants []api.Grant
		if user%4 == 3 || dice.IntN(9) == 0 {
			job.Partition, job.NodeList, job.Gres = "gpu", "g1", []api.GresCount{{Name: api.GPU, Count: 1 + dice.Int64N(4)}}
			grants = []api.Grant{{Name: api.GPU, Count: job.Gres[0].Count}}
		}
		job.Shares = []api.Share{{Node: job.NodeList, CPUs: job.CPUs, Gres: grants}}
		if job.Spec.Partitions = []string{job.Partition}; user%4 == 0 {
			s.coreSeconds += seconds * int64(job.CPUs)
		}
		records = append(records, api.Record{Job: job})
	}
	return records
}
