package main

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestASmallFleetGoesThroughEveryMeasure(t *testing.T) {
	chdbtest.Lib(t)
	args := strings.Fields("-measure reconnect,rate,soak -nodes 40 -slots 2 -runtime 30ms -window 300ms -soak-jobs 500 -limit 5m")
	var out strings.Builder
	if err := run(t.Context(), append(args, "-programs", clustertest.Programs(t)), &out); err != nil {
		t.Fatalf("%v, after:\n%s", err, &out)
	}
	for _, want := range []string{"reconnect_lost 0 nodes", "job_rate ", "soak_end_jobs 500 jobs", "soak_audit_verify ", "jobs_verified "} {
		if !strings.Contains(out.String(), "\n"+want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestAJobMustBeAcceptedOnceAndRunOnce(t *testing.T) {
	for _, job := range []entry{{1, 1}, {1, 0}, {1, 2}, {0, 1}, {2, 2}} {
		var l ledger
		for range job.accepts {
			l.accepted(7)
		}
		for range job.starts {
			l.ran(7)
		}
		if err := l.check(); (err == nil) != (job == entry{1, 1}) {
			t.Errorf("%+v: got %v", job, err)
		}
	}
	if checkCounts(api.JobCounts{Submitted: 2, Started: 3, Completed: 2}, 2) == nil {
		t.Error("a job that the log started twice passed")
	}
}

func TestTheLoadIsBounded(t *testing.T) {
	for _, flag := range []string{"-size=huge", "-measure=all", "-nodes=20001", "-slots=0", "-soak-jobs=-1", "-runtime=1h", "-window=0s", "-limit=0s"} {
		name, _, _ := strings.Cut(flag, "=")
		if _, err := parsePlan([]string{flag}); err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}
