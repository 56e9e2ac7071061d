#!/bin/bash
# The nodes share a kernel, so the libraries are told to use the network and not its shared memory.
export UCX_TLS=tcp,self OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_hwloc_base_binding_policy=none

run() {
	local name=$1
	shift
	timeout 60 "$@" >"$name.out"
	echo "exit $?" >>"$name.out"
}

run srun srun --mpi=pmi2 ./sum.mpich
run cyclic srun --mpi=pmi2 -m cyclic ./sum.mpich
run abort srun --mpi=pmi2 ./sum.mpich abort
run mpich mpirun.mpich ./sum.mpich
run openmpi mpirun.openmpi ./sum.openmpi
