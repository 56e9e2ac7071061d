package sitelua

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// verdictOf runs a script whose two functions have the same body, and returns what it tells the user.
func verdictOf(t *testing.T, body string, ask func(*Session) (Verdict, error)) (said string, refusal *api.Error) {
	t.Helper()
	config := &api.Config{Scripts: api.SiteScripts{JobSubmit: filepath.Join(t.TempDir(), "job_submit.lua")}}
	script := "function say(v) slurm.user_msg(tostring(v)) end\nfunction slurm_job_submit(job) " + body + " end\nslurm_job_modify = slurm_job_submit"
	if err := os.WriteFile(config.Scripts.JobSubmit, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	var verdict Verdict
	if err := NewFilter(slog.New(slog.DiscardHandler)).Use(t.Context(), config, func(s *Session) (err error) {
		verdict, err = ask(s)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return strings.Join(verdict.Notices, " "), verdict.Refusal
}

func TestAScriptSeesARequestInAnySpelling(t *testing.T) {
	for _, c := range []struct {
		job        api.JobRequest
		body, want string
	}{
		{api.JobRequest{Gres: "nic:1", GPUsPerNode: "4"}, "say(job.gres)", "gres/nic:1,gres/gpu:4"},
		{api.JobRequest{TresPerTask: "cpu=8,gres/gpu:a100=2"}, "say(job.cpus_per_task) say(job.tres_per_task)", "8 gres/gpu:a100:2"},
		{api.JobRequest{Nodes: "1k-2k"}, "say(job.min_nodes) say(job.max_nodes)", "1024 2048"},
		{api.JobRequest{}, "say(job.min_nodes == slurm.NO_VAL)", "true"},
	} {
		if got, _ := verdictOf(t, c.body, func(s *Session) (Verdict, error) { return s.Submit(&c.job, &api.Owner{}, "") }); got != c.want {
			t.Errorf("%s: got %q, want %q", c.body, got, c.want)
		}
	}
}

func TestAScriptChangesOnlyWhatItMeansTo(t *testing.T) {
	for _, c := range []struct {
		job, want api.JobRequest
		body      string
	}{
		{api.JobRequest{MemPerCPU: "100"}, api.JobRequest{MemPerCPU: "100"}, "job.pn_min_memory = job.pn_min_memory"},
		{api.JobRequest{Mem: "100"}, api.JobRequest{Mem: "100"}, "job.min_mem_per_cpu = nil"},
		{api.JobRequest{MemPerGPU: "100"}, api.JobRequest{Mem: "50"}, "job.min_mem_per_node = 50"},
		{api.JobRequest{Mem: "65534"}, api.JobRequest{Mem: "65534"}, "job.min_mem_per_node = math.min(job.min_mem_per_node, 100000)"},
		{api.JobRequest{CPUsPerTask: 2}, api.JobRequest{}, "job.cpus_per_task = slurm.NO_VAL16"},
		{api.JobRequest{TresPerTask: "gres/gpu=4,gres/nic=1"}, api.JobRequest{TresPerTask: "gres/nic:1", GPUsPerTask: "1"}, `job.tres_per_task = "gres/gpu:1"`},
	} {
		_, refusal := verdictOf(t, c.body, func(s *Session) (Verdict, error) { return s.Submit(&c.job, &api.Owner{}, "") })
		if diff := cmp.Diff(c.want, c.job); diff != "" || refusal != nil {
			t.Errorf("%s: %v\n%s", c.body, refusal, diff)
		}
	}
}

func TestAScriptSeesAnUpdateInAnySpelling(t *testing.T) {
	job := &api.Job{Spec: api.JobSpec{TimeLimit: 60}}
	for _, c := range []struct {
		set         map[string]api.Value
		field, want string
	}{
		{map[string]api.Value{"time": "2:00:00"}, "time_limit", "120"},
		{map[string]api.Value{"TimeLimit": "+30"}, "time_limit", "90"},
		{map[string]api.Value{"TimeLimit+": "30"}, "time_limit", "90"},
		{map[string]api.Value{"TimeLimit": "-10"}, "time_limit", "50"},
		{map[string]api.Value{"TimeLimit-": "10"}, "time_limit", "50"},
		{map[string]api.Value{"TimeLimit": "-1"}, "time_limit", "4294967295"},
		{map[string]api.Value{"ReqProcs": "9"}, "num_tasks", "9"},
	} {
		if got, _ := verdictOf(t, "say(job."+c.field+")", func(s *Session) (Verdict, error) { return s.Modify(c.set, job, 0) }); got != c.want {
			t.Errorf("%v: got %q, want %q", c.set, got, c.want)
		}
	}
	for _, set := range []map[string]api.Value{{"Partition": "short", "partition": "gpu"}, {"Time": "5", "TimeLimit+": "600"}} {
		if _, refusal := verdictOf(t, "", func(s *Session) (Verdict, error) { return s.Modify(set, job, 0) }); refusal == nil {
			t.Errorf("%v was accepted, though the script can see only one of the two", set)
		}
	}
}
