package srun

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
)

var mpiTypes = []string{"none"}

// checkMPI answers --mpi=list, and refuses a type that does not exist.
func (o *options) checkMPI(env *cli.Env) error {
	switch {
	case o.mpi == "list":
		fmt.Fprintf(env.Stdout, "MPI plugin types are...\n\t%s\n", strings.Join(mpiTypes, "\n\t"))
		return cli.Exit(0)
	case strings.HasPrefix(o.mpi, "pmix"):
		return errors.New("--mpi=pmix is not supported yet: start Open MPI programs with mpirun inside the allocation, " +
			"and those of MPICH and its relatives with --mpi=pmi2")
	case o.mpi != "" && !slices.Contains(mpiTypes, o.mpi):
		return fmt.Errorf("Invalid MPI type '%.40s', --mpi=list for acceptable types", o.mpi)
	}
	return nil
}
