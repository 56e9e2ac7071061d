#!/usr/bin/env bash
# Runs a check inside its cluster, and leaves no job behind: jobs would outlive the servers.
#
#   supervise.sh SECONDS COMMAND...
set -euo pipefail

if [[ $(readlink -f "$(type -P sbatch)") != */sluice ]]; then
	echo "$(type -P sbatch) is not Sluice's." >&2
	exit 1
fi

clear_queue() {
	sacct --format=JobID%12,JobName%24,State%16,ExitCode,NodeList%20 >sacct.txt || true
	scancel --user="$USER"
	while [[ $(squeue --noheader) ]]; do sleep 0.1; done
}
trap clear_queue EXIT

timeout --foreground --verbose --kill-after=10 "$@"
