package main

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/tools/client"
)

func TestARunCancelsItsOwnJobsAndNoOthers(t *testing.T) {
	cluster := clustertest.Start(t, clustertest.Options{})
	submit := func(args string) (string, error) {
		var out strings.Builder
		err := run(t.Context(), strings.Fields(args), &out, client.WithEnv(cluster.Getenv))
		return out.String(), err
	}
	if _, err := submit("-jobs 2 -keep"); err != nil {
		t.Fatal(err)
	}
	out, err := submit("-jobs 250 -distinct")
	if err != nil || !strings.Contains(out, "accepted   250 jobs in 3 requests") || !strings.Contains(out, "cancelled  250 jobs") {
		t.Errorf("got %v and:\n%s", err, out)
	}
	if left := cluster.Run("squeue", "-h", "-o", "%t"); left != "PD\nPD" {
		t.Errorf("the queue holds %q, want the two jobs that were kept", left)
	}
	out, err = submit("-jobs 3 -partition nowhere")
	if err == nil || !strings.Contains(out, "refused    3 jobs") || !strings.Contains(out, "rate       0 jobs/s") {
		t.Errorf("refused jobs: got %v and:\n%s", err, out)
	}
}

func TestTheLoadIsBounded(t *testing.T) {
	for _, flag := range []string{"-jobs=0", "-jobs=10000001", "-batch=10001", "-depth=257", "-limit=0s"} {
		name, _, _ := strings.Cut(flag, "=")
		_, err := parsePlan([]string{flag})
		if err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}
