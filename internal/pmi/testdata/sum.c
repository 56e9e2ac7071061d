// Sums the squares of the ranks, each plus 1, over all ranks and over those of each node.
// With an argument, the last rank aborts instead.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// MPICH 4.0 over UCX's TCP hangs in MPI_Finalize if one rank has closed its
// connections before another begins to. So each rank writes to all, and they then meet outside MPI.
static void leave_together(int rank, int size) {
	int out[size], in[size], leader = getpid();
	char name[64];
	memset(out, 0, sizeof out);
	MPI_Bcast(&leader, 1, MPI_INT, 0, MPI_COMM_WORLD);
	MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD);
	for (int i = 0; i < size; i++) {
		snprintf(name, sizeof name, "done.%d.%d", leader, (rank + i) % size);
		if (i == 0)
			close(creat(name, 0600));
		while (access(name, F_OK) != 0)
			usleep(10000);
	}
}

int main(int argc, char **argv) {
	int rank, size, square, sum, local;
	char host[64];
	MPI_Comm node;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (argc > 1 && rank == size - 1)
		MPI_Abort(MPI_COMM_WORLD, 7);
	square = (rank + 1) * (rank + 1);
	MPI_Allreduce(&square, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	MPI_Allreduce(&square, &local, 1, MPI_INT, MPI_SUM, node);
	gethostname(host, sizeof host);
	printf("%d on %s: %d, of which %d here\n", rank, host, sum, local);
	fflush(stdout);
	leave_together(rank, size);
	return MPI_Finalize();
}
