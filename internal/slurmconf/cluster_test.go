package slurmconf

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

const week = 7 * 24 * 3600

func TestDefaults(t *testing.T) {
	cfg := mustParse(t, "")
	cfg.Settings = nil
	expect(t, cfg, &api.Config{
		Broadcast:   api.BroadcastConfig{Exclude: []string{"/lib", "/usr/lib", "/lib64", "/usr/lib64"}},
		ClusterName: "sluice", Admins: []string{"root"}, FirstJobID: 1, MaxJobCount: 10000, MaxArraySize: 1001, MaxArrayTasks: 1001,
		MaxScriptSize: api.MaxScriptBytes, MinJobAge: 300, KillWait: 30, SlurmdTimeout: 300, JobRequeue: true, EnforcePartLimits: "NO",
		Confinement: &api.Confinement{Track: true},
		Monitoring:  api.Monitoring{Interval: 10, IdlePercent: 2},
		Select:      api.SelectConfig{Unit: "core", Memory: true},
		Priority:    api.PriorityConfig{Multifactor: true, MaxAge: week, HalfLife: week, CalcPeriod: 300},
		Scheduler: api.SchedulerConfig{
			Backfill: true, QueueDepth: 100, BackfillInterval: 30, BackfillWindow: 86400, BackfillResolution: 60, BackfillMaxJobTest: 500,
			MaxSwitchWait: 300,
		},
		Preempt: api.PreemptConfig{Mode: "OFF"},
		Scripts: api.SiteScripts{Timeout: 3600},
		Power:   api.PowerConfig{ResumeRate: 300, SuspendRate: 60, Times: api.PowerTimes{Idle: api.Unlimited, Resume: 60, Suspend: 30}},
	})
}

func TestClusterWideKeys(t *testing.T) {
	cfg := mustParse(t, `ClusterName=Lab SlurmUser=slurm FirstJobId=7 MaxJobCount=2k MaxArraySize=50 MinJobAge=0 KillWait=1 KillWait=2
OverTimeLimit=UNLIMITED SlurmdTimeout=9 ReturnToService=1 JobRequeue=0 JobFileAppend=1 EnforcePartLimits=YES
SlurmdParameters=config_overrides DependencyParameters=kill_invalid_depend Licenses=a:2,b,a ProctrackType=proctrack/pgid
AccountingStoreFlags=job_env,JOB_SCRIPT SelectType=select/cons_res SelectTypeParameters=CR_LLN,cr_socket
DefMemPerNode=20 DefMemPerCPU=10 MaxMemPerCPU=30 MaxMemPerNode=0 PriorityType=priority/basic PriorityWeightPartition=5
SchedulerType=sched/builtin
SchedulerParameters=default_queue_depth=1,bf_interval=2,bf_window=3,bf_resolution=4,bf_max_job_test=5,bf_max_job_user=6,\
requeue_delay=7,max_array_tasks=8,max_script_size=9`)
	cfg.Settings = nil
	expect(t, cfg, &api.Config{
		Broadcast:   api.BroadcastConfig{Exclude: []string{"/lib", "/usr/lib", "/lib64", "/usr/lib64"}},
		ClusterName: "lab", Admins: []string{"root", "slurm"}, FirstJobID: 7, MaxJobCount: 2048, MaxArraySize: 50, MaxArrayTasks: 8,
		MaxScriptSize: 9, KillWait: 2, OverTimeLimit: api.Unlimited, SlurmdTimeout: 9, ReturnToService: 1, JobFileAppend: true,
		EnforcePartLimits: "ANY", KillInvalidDepend: true, ConfigOverrides: true,
		Select:     api.SelectConfig{Unit: "socket", LeastLoaded: true},
		Priority:   api.PriorityConfig{WeightPartition: 5, MaxAge: week, HalfLife: week, CalcPeriod: 300},
		Monitoring: api.Monitoring{Interval: 10, IdlePercent: 2},
		Memory:     api.MemoryLimits{DefPerNode: 20, MaxPerCPU: 30},
		Store:      api.StoreFlags{Script: true, Env: true},
		Licenses:   []api.License{{Name: "a", Count: 3}, {Name: "b", Count: 1}},
		Scheduler: api.SchedulerConfig{
			QueueDepth: 1, BackfillInterval: 2, BackfillWindow: 180, BackfillResolution: 4, BackfillMaxJobTest: 5,
			BackfillMaxJobUser: 6, RequeueDelay: 7, MaxSwitchWait: 300,
		},
		Preempt: api.PreemptConfig{Mode: "OFF"},
		Scripts: api.SiteScripts{Timeout: 3600},
		Power:   api.PowerConfig{ResumeRate: 300, SuspendRate: 60, Times: api.PowerTimes{Idle: api.Unlimited, Resume: 60, Suspend: 30}},
	})
}

func TestKeysThatDependOnEachOther(t *testing.T) {
	expect(t, mustParse(t, "SelectType=select/linear").Select, api.SelectConfig{Unit: "node"})
	expect(t, mustParse(t, "SelectType=select/linear SelectTypeParameters=CR_Memory").Select, api.SelectConfig{Unit: "node", Memory: true})
	expect(t, mustParse(t, "SchedulerParameters=bf_interval=-1").Scheduler.Backfill, false)
	// A key that is set again starts afresh.
	expect(t, mustParse(t, "SchedulerParameters=bf_window=1\nSchedulerParameters=defer").Scheduler.BackfillWindow, 86400)
}

func TestSettings(t *testing.T) {
	cfg := mustParse(t, `killwait=2 DefMemPerCPU=100 SelectTypeParameters=CR_CPU_Memory DisableRootJobs=1 EnforcePartLimits=yes
AccountingStoragePass=hunter2 AuthInfo=hunter2 JobCompLoc=http://u:hunter2@db JobCompPass=hunter2`)
	for key, want := range map[string]string{
		"KillWait": "2 sec", "MinJobAge": "300 sec", "OverTimeLimit": "0 min", "DefMemPerCPU": "100", "DefMemPerNode": "",
		"MaxMemPerNode": "UNLIMITED", "SelectTypeParameters": "CR_CPU_MEMORY", "DisableRootJobs": "Yes", "EnforcePartLimits": "ANY",
		"Prolog": "(null)", "SLURM_VERSION": "24.11.0",
	} {
		expect(t, key+"="+setting(cfg, key), key+"="+want)
	}
	if all := fmt.Sprintf("%+v", cfg); strings.Contains(all, "hunter2") {
		t.Errorf("a secret is in the configuration: %s", all)
	}
}

func TestUnsupportedNamesOnlyWhatIsAskedFor(t *testing.T) {
	_, findings, err := load(t, map[string]string{
		"slurm.conf": `PreemptMode=OFF PreemptType=preempt/none TaskPlugin=task/none MpiDefault=none PriorityWeightAge=0 Epilog=
SuspendTime=-1 ResumeTimeout=60 InactiveLimit=0 ProctrackType=proctrack/pgid UsePAM=0 JobCompType=jobcomp/none
PartitionName=idle OverSubscribe=FORCE:1 AllocNodes=all GraceTime=0 ExclusiveUser=NO
ResvProlog=/a
PriorityFlags=NO_FAIR_TREE SchedulerParameters=bf_continue,bf_busy_nodes,bf_windw=5
NodeName=n1 Gres=gpu:1 CPUs=8 Sockets=2
PartitionName=p OverSubscribe=FORCE:4 PowerDownOnIdle=YES MaxTime=5 DefaultTime=6`,
		"gres.conf": "Name=gpu File=/dev/a",
	})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, Unsupported(findings), []string{
		"ResvProlog", "PriorityFlags=NO_FAIR_TREE", "SchedulerParameters=bf_busy_nodes", "SchedulerParameters=bf_windw",
		"CPUs", "DefaultTime", "OverSubscribe=FORCE", "PowerDownOnIdle",
	})
}

func TestForMachine(t *testing.T) {
	cfg := ForMachine("box.example.org", api.Machine{CPUs: 3, Sockets: 1, CoresPerSocket: 8, ThreadsPerCore: 2, Mem: 4000})
	expect(t, cfg.Nodes, []api.NodeConfig{{
		Name: "box", Hostname: "box.example.org", Addr: "box.example.org",
		CPUs: 3, Boards: 1, Sockets: 1, CoresPerSocket: 3, ThreadsPerCore: 1, RealMemory: 4000, Weight: 1, AutoDetect: api.DetectAll,
	}})
	expect(t, cfg.Select, api.SelectConfig{Unit: "cpu"})
	if p := cfg.Partitions[0]; !p.Default || p.Nodes != "box" || p.State != api.PartitionUp {
		t.Errorf("the partition is %+v", p)
	}
	expect(t, ForMachine("", api.Machine{}).Partitions[0].Nodes, "localhost")
}

func TestGPUKeys(t *testing.T) {
	cfg := mustParse(t, `GresTypes=gpu,nic AccountingStorageTRES=gres/gpu:A100,license/x DefCpuPerGPU=4 JobAcctGatherFrequency=energy=5,task=30
SlurmdParameters=gpu_idle_warn=600,gpu_idle_cancel=1800,gpu_idle_percent=5,gpu_fault_drains_node
HealthCheckProgram=/usr/sbin/nhc HealthCheckInterval=300 HealthCheckNodeState=idle,CYCLE
PartitionName=p DefMemPerGPU=8000`)
	expect(t, cfg.Monitoring, api.Monitoring{
		Interval: 30, FaultDrainsNode: true, IdlePercent: 5, IdleWarn: 600, IdleCancel: 1800,
		HealthProgram: "/usr/sbin/nhc", HealthInterval: 300, HealthStates: []string{"IDLE"},
	})
	expect(t, cfg.TrackedGres, []string{"gpu:a100"})
	expect(t, []api.GPUDefaults{cfg.GPU, cfg.Partitions[0].GPU}, []api.GPUDefaults{{CPUs: 4}, {Mem: 8000}})
}
