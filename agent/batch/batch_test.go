package batch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

var (
	node  = Node{Name: "c1", Host: "host", Env: []string{"SLUICE_URL=new"}, BinDir: "/cluster/bin"}
	alice = identity.User{Name: "alice", Home: "/home/alice", Shell: "/bin/zsh", Groups: []identity.Group{{GID: 100}, {GID: 101}}}
)

func richJob() *nodeapi.Launch {
	return &nodeapi.Launch{
		Cluster: "site", Array: &nodeapi.ArrayShape{Count: 3, Min: 0, Max: 4, Step: 2},
		Job: api.Job{
			JobID: 43, Array: &api.ArrayPart{JobID: 41, Task: new(uint32(0))}, Restarts: 1,
			Owner:     api.Owner{User: "alice", UID: 1000, GID: 101},
			StartTime: 1000, EndTime: 1060, Partition: "batch", NodeList: "c[1-3]",
			Shares: []api.Share{{CPUs: 4, Tasks: 2}, {CPUs: 4, Tasks: 2}, {CPUs: 2, Tasks: 1}},
			Spec: api.JobSpec{
				Name: "train", Account: "lab", QOS: "normal", WorkDir: "/work", SubmitHost: "login",
				Resources: api.Resources{Tasks: 5, TasksPerNode: 2, CPUsPerTask: 2, MemPerNode: 2048},
				Licenses:  []api.License{{Name: "matlab", Count: 2}},
				Dependencies: []api.Dependency{
					{Kind: api.AfterOK, JobID: 1}, {Kind: api.AfterOK, JobID: 2, Task: new(uint32(3))},
					{Kind: api.After, JobID: 4, Delay: 5}, {Kind: api.Singleton},
				},
			},
		},
	}
}

func envOf(launch *nodeapi.Launch, login []string, env ...string) []string {
	return node.Spec(launch, &Inputs{User: alice, Login: login, Payload: &nodeapi.PayloadReply{Env: env}}).Env
}

func TestWholeEnvironment(t *testing.T) {
	want := strings.Fields(`PATH=/bin SLURM_CUSTOM=kept SLUICE_URL=new ENVIRONMENT=BATCH HOSTNAME=c1 SLURMD_NODENAME=c1
		SLURM_SUBMIT_DIR=/from SLURM_SUBMIT_HOST=login SLURM_PRIO_PROCESS=0 SLURM_CLUSTER_NAME=site
		SLURM_JOB_ID=43 SLURM_JOBID=43 SLURM_JOB_NAME=train SLURM_JOB_USER=alice SLURM_JOB_UID=1000 SLURM_JOB_GID=101
		SLURM_JOB_ACCOUNT=lab SLURM_JOB_QOS=normal SLURM_JOB_PARTITION=batch SLURM_JOB_START_TIME=1000 SLURM_JOB_END_TIME=1060
		SLURM_JOB_DEPENDENCY=afterok:1:2_3,after:4+5,singleton SLURM_JOB_LICENSES=matlab:2 SLURM_RESTART_COUNT=1
		SLURM_NODEID=0 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_GTIDS=0 SLURM_OOM_KILL_STEP=0
		SLURM_TOPOLOGY_ADDR=c1 SLURM_TOPOLOGY_ADDR_PATTERN=node SLURM_JOB_NODELIST=c[1-3] SLURM_NODELIST=c[1-3]
		SLURM_JOB_NUM_NODES=3 SLURM_NNODES=3 SLURM_JOB_CPUS_PER_NODE=4(x2),2 SLURM_TASKS_PER_NODE=2(x2),1 SLURM_CPUS_ON_NODE=4
		SLURM_NTASKS=5 SLURM_NPROCS=5 SLURM_NTASKS_PER_NODE=2 SLURM_MEM_PER_NODE=2048 SLURM_CPUS_PER_TASK=2 SLURM_TRES_PER_TASK=cpu=2
		SLURM_ARRAY_JOB_ID=41 SLURM_ARRAY_TASK_ID=0 SLURM_ARRAY_TASK_COUNT=3 SLURM_ARRAY_TASK_MIN=0 SLURM_ARRAY_TASK_MAX=4
		SLURM_ARRAY_TASK_STEP=2`)
	got := envOf(richJob(), nil, "PATH=/bin", "SLURM_CUSTOM=kept", "SLUICE_URL=old", "SLURM_SUBMIT_DIR=/from", "SLURM_STEP_ID=0")
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Error(diff)
	}
}

func TestJobSubmittedFromAJobInheritsNoneOfIt(t *testing.T) {
	plain := &nodeapi.Launch{Job: api.Job{JobID: 50, Shares: []api.Share{{CPUs: 8, Tasks: 1}}}}
	want := envOf(plain, nil, "PATH=/bin")
	got := envOf(plain, nil, append([]string{"PATH=/bin"}, jobenv.ForScript(richJob(), "c9")...)...)
	if diff := cmp.Diff(want, got); diff != "" || keeper.Getenv(got, "SLURM_TASKS_PER_NODE") != "8" || keeper.Getenv(got, "SLURM_NTASKS") != "" {
		t.Errorf("got %v\n%s", got, diff)
	}
}

func TestEnvironmentFromTheNode(t *testing.T) {
	launch, login := richJob(), []string{"PATH=/profile/bin", "A=login", "B=login"}
	summary := func(env []string) string {
		return strings.Join([]string{keeper.Getenv(env, "PATH"), keeper.Getenv(env, "HOME"), keeper.Getenv(env, "A"), keeper.Getenv(env, "B")}, "|")
	}
	none, bare := summary(envOf(launch, nil)), summary(envOf(launch, nil, "A=job"))
	launch.Job.Spec.GetUserEnv = true
	got := []string{none, bare, summary(envOf(launch, login, "A=job")), summary(envOf(launch, login, "PATH=/mine"))}
	want := []string{
		"/cluster/bin:" + defaultPath + "|/home/alice||", "/cluster/bin:" + defaultPath + "||job|",
		"/cluster/bin:/profile/bin|/home/alice|job|login", "/mine|/home/alice|login|login",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestGroups(t *testing.T) {
	spec := node.Spec(richJob(), &Inputs{User: alice, Payload: &nodeapi.PayloadReply{}})
	if spec.GID != 101 || !slices.Equal(spec.Groups, []uint32{101, 100}) {
		t.Errorf("got group %d among %v", spec.GID, spec.Groups)
	}
}

func loginWith(ctx context.Context, t *testing.T, profile string) ([]string, error) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, ".profile"), []byte(profile), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoginEnv(ctx, identity.User{Name: "alice", UID: uint32(os.Geteuid()), Home: home, Shell: "/bin/sh"})
}

func TestLoginEnv(t *testing.T) {
	env, err := loginWith(t.Context(), t, "echo NOISE=1; export LINES2='a\nb'; sleep 300 &")
	if err != nil || keeper.Getenv(env, "LINES2") != "a\nb" || keeper.Getenv(env, "USER") != "alice" || keeper.Getenv(env, "NOISE") != "" {
		t.Errorf("got %q, %v", env, err)
	}
	if _, err := loginWith(t.Context(), t, "exit"); err == nil || !strings.Contains(err.Error(), "no environment") {
		t.Errorf("a profile that exits gave %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := loginWith(ctx, t, "sleep 300"); err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("a profile that hangs gave %v", err)
	}
}

func TestAGPUThatIsNotTheNodesIsDenied(t *testing.T) {
	n := Node{Name: "c1", GPUFiles: []string{"/dev/nvidia0", "/dev/nvidia1", "/dev/nvidia2"}}
	described := func(files ...string) []api.Gres {
		gpus := api.Gres{Name: api.GPU, Count: 2}
		for i, file := range files {
			gpus.Devices = append(gpus.Devices, api.Device{Index: i, Files: []string{file}})
		}
		return []api.Gres{gpus}
	}
	first := []api.Grant{{Name: api.GPU, Count: 1}}
	for _, c := range []struct {
		name  string
		all   []api.Gres
		given []api.Grant
		want  string
	}{
		{"one of the node's", described("/dev/nvidia1", "/dev/nvidia2"), first, "/dev/nvidia0 /dev/nvidia2"},
		{"none", described("/dev/nvidia1", "/dev/nvidia2"), nil, "/dev/nvidia0 /dev/nvidia1 /dev/nvidia2"},
		{"one under another name", described("/dev/dri/card0", "/dev/dri/card1"), first, "/dev/dri/card1"},
		{"one that nobody has described", described(), first, ""},
		{"a node without GPUs", []api.Gres{{Name: "nic", Devices: []api.Device{{Files: []string{"/dev/nic0"}}}}}, nil, "/dev/nic0"},
	} {
		launch := &nodeapi.Launch{Job: api.Job{Shares: []api.Share{{Node: n.Name, Gres: c.given}}}}
		if got := strings.Join(n.Devices(launch, c.all).Denied, " "); got != c.want {
			t.Errorf("%s: denied %q, want %q", c.name, got, c.want)
		}
	}
}
