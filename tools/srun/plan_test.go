package srun

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/layout"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// planned says what srun would start in a job of two nodes, each with two tasks of two CPUs.
func planned(line string) (string, error) {
	job := api.Job{
		JobID: 7, NodeList: "n[1-2]", Shares: []api.Share{{Node: "n1", CPUs: 4, Tasks: 2}, {Node: "n2", CPUs: 4, Tasks: 2}},
		Spec: api.JobSpec{Resources: api.Resources{MinNodes: 2, TasksPerNode: 2, CPUsPerTask: 2}},
	}
	variables, args, _ := strings.Cut(line, "srun ")
	environ := append(jobenv.ForJob(&job, "test"), strings.Fields(variables)...)
	var out strings.Builder
	parts, err := prepare(&cli.Env{
		Name: "srun", Args: strings.Fields(args + " true"), Stdout: bufio.NewWriter(&out), Stderr: &out,
		Getenv: func(name string) string { return jobenv.Parse(environ)[name] }, Environ: func() []string { return environ },
	})
	if err != nil {
		return out.String(), err
	}
	s := &step{parts: parts, site: &api.Config{}, jobs: []api.Job{job}}
	if err := s.chooseJobs(); err != nil {
		return "", err
	}
	wanted, warnings, err := parts[0].demand(&job, false)
	if err != nil {
		return "", err
	}
	shares, refusal := layout.Place(job.Shares, nil, &wanted)
	if refusal != nil {
		return "", refusal
	}
	s.created(&api.CreateStepReply{Step: 3, Parts: []api.CreatedPart{{Shares: shares}}})
	nodes, err := s.nodes()
	for i, node := range nodes {
		fmt.Fprintf(&out, "%s(%d)%s", node.Name, shares[i].CPUs, node.Launch.CPUBind)
		for _, task := range node.Launch.Tasks {
			fmt.Fprint(&out, " ", task.Rank, task.Stdout)
		}
		out.WriteString("; ")
	}
	return out.String() + strings.Join(warnings, ""), err
}

func TestStepsOfAJob(t *testing.T) {
	for line, want := range map[string]string{
		"srun ":                                     "n1(4) 0 1; n2(4) 2 3; <nil>",
		"srun -n1":                                  "n1(4) 0; <nil>",
		"srun -N2 -n1":                              "n1(4) 0; can't run 1 processes on 2 nodes",
		"srun -N1":                                  "n1(4) 0 1; <nil>",
		"srun -n1 --exact":                          "n1(2) 0; ",
		"srun -n1 -c1":                              "n1(1) 0; ",
		"srun -n1 --exclusive -x n1":                "n2(2) 0; ",
		"srun -n8":                                  "More processors",
		"SRUN_CPUS_PER_TASK=1 srun -n8":             "n2(4) 4 5 6 7; ",
		"srun --ntasks-per-node=1":                  "n1(4) 0; n2(4) 1; <nil>",
		"srun -n3 --ntasks-per-node=1":              "n2(4) 2; can't honor",
		"srun -m arbitrary -w n2*2,n1":              "n1(4) 2; n2(4) 0 1; ",
		"srun -r1":                                  "n2(4) 0 1; <nil>",
		"srun -N3":                                  "Only allocated 2 nodes asked for 3",
		"srun -m arbitrary -w n2,n1,n2":             "n1(4) 1; n2(4) 0 2; ",
		"SLURM_DIST_PLANESIZE=1 srun -m plane":      "n1(4) 0 2; ",
		"srun -n1 --cpu-bind=v --hint=memory_bound": "n1(4)v,sockets 0; ",
		"srun -n2 -o /o/%J-%N-%2t":                  "n2(4) 1/o/7.3-n2-01; ",
		"srun -n2 -o 1":                             "n1(4) 0/dev/null; n2(4) 1; ",
		"srun -n2 -o all-%j":                        "n1(4) 0; n2(4) 1; ",
		"srun --external-launcher -n2 -c9":          "n1(4)none 0; n2(4)none 1; ",
		"srun --het-group=1":                        "exceeds highest hetjob index",
		"srun -n1 : -n1":                            "needs a heterogeneous job",
		"srun --gpus=1":                             "Invalid generic resource (gres) specification",
		"srun --mpi=pmix_v4":                        "mpirun",
		"srun -r1 -w n1":                            "not allowed",
		"srun -m round":                             "Invalid --distribution",
	} {
		if got, err := planned(line); !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("%s: got %s%v, want %s", line, got, err, want)
		}
	}
}
