package jobenv

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestExport(t *testing.T) {
	own := Set{"A": "1", "B": "2", "SLURM_X": "3"}
	for choice, want := range map[string]string{
		"all":               "A=1 B=2 SLURM_X=3",
		"NONE":              "SLURM_X=3 +login",
		"NIL":               "SLURM_X=3",
		"A,MISSING,C=x=y":   "A=1 C=x=y SLURM_X=3 +login",
		"ALL,A=9":           "A=9 B=2 SLURM_X=3 +login",
		`C="x,y",'D=p,q',B`: `B=2 C="x,y" D=p,q SLURM_X=3 +login`,
		"C=it's,B":          "B=2 C=it's SLURM_X=3 +login",
	} {
		job, login := own.Exported(choice)
		got := strings.Join(job.Entries(), " ")
		if login {
			got += " +login"
		}
		if got != want {
			t.Errorf("--export=%s: got %s, want %s", choice, got, want)
		}
	}
}

func TestAComponentSeesItsOwnShapeAndTheWholeJobsID(t *testing.T) {
	jobs := []api.Job{
		{JobID: 7, Spec: api.JobSpec{Resources: api.Resources{Tasks: 1, CPUsPerTask: 4}}},
		{JobID: 8, Spec: api.JobSpec{Resources: api.Resources{Tasks: 3}}},
	}
	env := Parse(append(ForJob(&jobs[0], "c"), ForComponents(jobs)...)).InComponent(1)
	if env["SLURM_JOB_ID"] != "7" || env["SLURM_NTASKS"] != "3" || env["SLURM_CPUS_PER_TASK"] != "" {
		t.Errorf("component 1 sees %v", env)
	}
}
