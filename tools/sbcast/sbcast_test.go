package sbcast

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli/clitest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestBadCommandLinesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"a":                       "Need two file names, have 1 names",
		"a b":                     "Need a job id",
		"-j 1 a b/":               "Target filename cannot be a directory",
		"--size=1g a b":           "--size takes",
		"SBCAST_FANOUT=-1 a b":    "--fanout takes",
		"-t soon a b":             "--timeout takes",
		"--compress=rar a b":      "--compress takes",
		"--send-libs=perhaps a b": "--send-libs takes",
		"--exclude=lib a b":       "absolute paths",
		"-Z a b":                  "--no-allocation is not supported",
	} {
		s := clitest.New("sbcast", strings.Fields(line)...)
		if status := Command().Main(t.Context(), s.Env); status != 1 || !strings.Contains(s.Output(), want) {
			t.Errorf("%s: status %d and %q, want %q", line, status, s.Output(), want)
		}
	}
}

func TestOptionsOverrideVariablesAndTheCluster(t *testing.T) {
	var o options
	s := clitest.New("sbcast", "SBCAST_SIZE=8k", "SLURM_JOB_ID=4", "SBCAST_COMPRESS=lz4", "-j5", "-t3", "-F999", "--send-libs=no", "--exclude=NONE")
	if _, err := s.Parse(o.table()); err != nil {
		t.Fatal(err)
	}
	if tuning := o.Tuning; o.job != "5" || tuning.PieceBytes != 8192 || tuning.Patience != 3*time.Second || tuning.Fanout != maxFanout {
		t.Errorf("got %+v", o)
	}
	if got := o.Over(api.BroadcastConfig{SendLibs: true, Exclude: []string{"/lib"}}); !got.Compress || got.SendLibs || got.Exclude != nil {
		t.Errorf("got %+v", got)
	}
}

func TestChoosingNodes(t *testing.T) {
	shares := []api.Share{{Node: "n1"}, {Node: "n2"}}
	job := api.Job{JobID: 7, Owner: api.Owner{User: "ann"}, State: api.Running, Shares: shares, Steps: []api.Step{{StepID: "0", Shares: shares[1:]}}}
	for _, c := range []struct {
		options
		user, want string
	}{
		{options{job: "7"}, "ann", "n1 n2 <nil>"},
		{options{job: "7.0"}, "ann", "n2 <nil>"},
		{options{job: "7", nodes: []string{"n1"}}, "ann", "n1 <nil>"},
		{options{job: "7", nodes: []string{"n3"}}, "ann", "n3 is not one of its nodes"},
		{options{job: "7"}, "bob", "Access/permission denied"},
	} {
		nodes, err := c.choose([]api.Job{job}, c.user)
		got := ""
		for _, node := range nodes {
			got += node.Name + " "
		}
		if got += fmt.Sprint(err); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
