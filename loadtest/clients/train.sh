#!/usr/bin/env bash
# The two usual batch scripts for PyTorch: srun starts every rank, or one torchrun on each node.
#
#   sbatch train.sh srun|torchrun SCRIPT
#SBATCH --nodes=2 --ntasks-per-node=2 --mem=4G --time=5
set -euo pipefail
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)

case $1 in
srun)
	MASTER_ADDR=$head MASTER_PORT=29500 srun --kill-on-bad-exit python "$2"
	;;
torchrun)
	srun --kill-on-bad-exit --ntasks=2 --ntasks-per-node=1 --cpus-per-task=2 \
		torchrun --nnodes=2 --nproc-per-node=2 --local-addr=127.0.0.1 \
		--rdzv-backend=c10d --rdzv-id="$SLURM_JOB_ID" --rdzv-endpoint="$head:29501" "$2"
	;;
esac
