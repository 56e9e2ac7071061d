#!/bin/bash
# A pilot that lends its allocation to an HTCondor pool. The nodes need HTCondor, and the owner a
# token of that pool. If no pilot joins, give --output a file: HTCondor's log goes there.
#SBATCH --nodes=1 --cpus-per-task=4 --mem=8G --time=12:00:00
#SBATCH --output=/dev/null
set -euo pipefail

central_manager=cm.example.org
release=/usr
tokens=$HOME/.condor/tokens.d
idle_seconds=600

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch"/{execute,log,spool}

export CONDOR_CONFIG=$scratch/condor_config
cat >"$CONDOR_CONFIG" <<END
CONDOR_HOST = $central_manager
CCB_ADDRESS = $central_manager
RELEASE_DIR = $release
LIBEXEC = $release/libexec/condor
LOCAL_DIR = $scratch
USE_SHARED_PORT = False
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = IDTOKENS
SEC_TOKEN_DIRECTORY = $tokens
# Otherwise a central manager on this machine turns the first updates away.
SEC_USE_FAMILY_SESSION = False

STARTD_NAME = glidein-$SLURM_JOB_ID
NUM_CPUS = $SLURM_CPUS_ON_NODE
MEMORY = $SLURM_MEM_PER_NODE
# HTCondor would offer all of the node's GPUs, and the job holds none.
STARTD_DETECT_GPUS =
use FEATURE : PartitionableSlot
RUNBENCHMARKS = False
STARTD_NOCLAIM_SHUTDOWN = $idle_seconds
# Preemption sends SIGTERM to every process, and the startd would wait for a procd to come back.
USE_PROCD = False
END

# On SIGTERM the startd hands its jobs back to the pool. When no work comes, it sends that to this script.
"$release"/sbin/condor_startd -foreground -t &
startd=$!
trap 'kill $startd; wait $startd; exit' TERM
wait $startd
