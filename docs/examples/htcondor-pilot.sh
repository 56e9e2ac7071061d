#!/bin/bash
# A pilot that lends its allocation to an HTCondor pool. The nodes need HTCondor, and the owner a
# token of that pool in ~/.condor/tokens.d.
#SBATCH --nodes=1 --cpus-per-task=4 --mem=8G --time=12:00:00
#SBATCH --output=/dev/null
set -euo pipefail

central_manager=cm.example.org
idle_seconds=600

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch"/{execute,log,spool}

export CONDOR_CONFIG=$scratch/condor_config
cat >"$CONDOR_CONFIG" <<END
CONDOR_HOST = $central_manager
CCB_ADDRESS = $central_manager
DAEMON_LIST = MASTER STARTD
RELEASE_DIR = /usr
LOCAL_DIR = $scratch
LOG = $scratch/log
SPOOL = $scratch/spool
EXECUTE = $scratch/execute
USE_SHARED_PORT = False
SEC_DEFAULT_AUTHENTICATION_METHODS = FS IDTOKENS
SEC_TOKEN_DIRECTORY = $HOME/.condor/tokens.d
ALLOW_DAEMON = *

MASTER_NAME = glidein-$SLURM_JOB_ID
STARTD_NAME = glidein-$SLURM_JOB_ID
NUM_CPUS = $SLURM_CPUS_ON_NODE
MEMORY = $SLURM_MEM_PER_NODE
use FEATURE : PartitionableSlot

# Give the allocation back when no work comes.
STARTD_NOCLAIM_SHUTDOWN = $idle_seconds
MASTER.DAEMON_SHUTDOWN_FAST = STARTD_StartTime =?= 0 && time() - DaemonStartTime > 60
END

# Preemption sends SIGTERM to the master too, which then hands its jobs back to the pool.
trap : TERM
condor_master -foreground
