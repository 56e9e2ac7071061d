package jobenv

import "strings"

// AddLauncherOptions makes each MPI's mpirun start its daemons with "srun --external-launcher".
func (env Set) AddLauncherOptions() {
	const option = "--external-launcher"
	add := func(name string) {
		if !strings.Contains(env[name], option) {
			env[name] = strings.TrimSpace(env[name] + " " + option)
		}
	}
	add("OMPI_MCA_plm_slurm_args")
	add("PRTE_MCA_plm_slurm_args")
	// Hydra gives its extra arguments to any launcher, and ssh would choke on ours.
	for _, hydra := range [][2]string{
		{"HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER_EXTRA_ARGS"},
		{"I_MPI_HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"},
	} {
		if launcher := env[hydra[0]]; (launcher == "" || launcher == "slurm") && env["HYDRA_LAUNCHER"] == "" {
			env[hydra[0]] = "slurm"
			add(hydra[1])
		}
	}
}
