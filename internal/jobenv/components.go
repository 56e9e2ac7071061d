package jobenv

import (
	"maps"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// groupInfix joins a variable's name to the number of the component that it describes.
const groupInfix = "_HET_GROUP_"

// ForComponents describes each part of a heterogeneous job, as in SLURM_NTASKS_HET_GROUP_1.
func ForComponents(jobs []api.Job) []string {
	if len(jobs) < 2 {
		return nil
	}
	entries := []string{"SLURM_HET_SIZE=" + number(len(jobs))}
	for group := range jobs {
		for _, entry := range ForJob(&jobs[group], "") {
			entries = append(entries, strings.Replace(entry, "=", groupInfix+number(group)+"=", 1))
		}
	}
	return entries
}

// InComponent returns the environment as one part of a heterogeneous job sees it: with that part's
// variables under their plain names, but for the id, which stays the whole job's. Outside such a job it is env itself.
func (env Set) InComponent(group int) Set {
	if env["SLURM_HET_SIZE"] == "" {
		return env
	}
	own := maps.Clone(env)
	own.LeaveJob()
	suffix := groupInfix + strconv.Itoa(group)
	for name, value := range env {
		if plain, found := strings.CutSuffix(name, suffix); found {
			own[plain] = value
		}
	}
	own["SLURM_JOB_ID"], own["SLURM_JOBID"] = env["SLURM_JOB_ID"], env["SLURM_JOB_ID"]
	return own
}
