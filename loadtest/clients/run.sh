#!/usr/bin/env bash
# Runs other people's programs, unmodified, each against a new cluster. Prints a line for each.
#
#   run.sh [CLIENT...]     submitit, dask, parsl, torchx, snakemake, pytorch or htcondor; default: all
#
# It needs micromamba, Debian's python3, iproute2 and the programs of "task build", and no root.
# The files of a check that fails are kept.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=loadtest/clients/install.sh
. "$here/install.sh"

readonly clients=(submitit dask parsl torchx snakemake pytorch htcondor)
readonly versions=(python=3.12 submitit=1.5.4 dask-jobqueue=0.9.0 distributed=2026.8.0 parsl=2026.4.20 torchx=0.7.0 pytorch-cpu=2.13.0)
readonly sluiced=$here/../../bin/sluiced
readonly limit_seconds=240

# With nothing but loopback, no client can report its use or look up an address, and fixed ports are free.
# offline USER COMMAND...
offline() {
	local user=$1 as=()
	shift
	[[ $user == root ]] || as=(--map-user="$user" --map-group="$(id -g "$user")" --keep-caps)
	unshare "${as[@]}" --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
}

# The check prints its client's version first. An empty environment keeps out another cluster's settings.
check() {
	local client=$1 work verdict=ok began=$SECONDS user
	user=$(id -un)
	# HTCondor takes no jobs from root.
	[[ $client/$user != htcondor/root ]] || user=nobody
	work=$(mktemp -d -t "sluice-$client.XXXXXX")
	(cd "$work" && offline "$user" env -i HOME="$work" USER="$user" LANG=C.UTF-8 XDG_CACHE_HOME="${cache%/*}" \
		PATH="$cache/conda/bin:/usr/bin:/bin:$cache/htcondor/usr/bin:$cache/htcondor/usr/sbin" PYTHONPATH="$here" PYTHONPYCACHEPREFIX="$cache/bytecode" \
		SNAKEMAKE_ROOT="$cache/snakemake" GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1 \
		HTCONDOR_ROOT="$cache/htcondor" CONDOR_CONFIG="$work/condor_config" \
		"$sluiced" up --state "$work/state" --conf "$here/slurm.conf" -- \
		"$here/supervise.sh" "$limit_seconds" python "$here/check_$client.py" </dev/null >out 2>err) || verdict=FAIL
	printf '%-4s %-52s %3d s\n' "$verdict" "$(grep -m 1 . "$work/out" || echo "$client")" $((SECONDS - began))
	if [[ $verdict != ok ]]; then
		tail -n 40 "$work/err" >&2
		echo "Its files are in $work." >&2
		return 1
	fi
	rm -rf "$work"
}

# The first start fetches the ClickHouse engine, which a cluster without a network cannot.
fetch_engine() {
	local state
	state=$(mktemp -d)
	"$sluiced" up --state "$state" -- sacct >"$state/log" 2>&1 || fail "$(cat "$state/log")"
	rm -rf "$state"
}

(($#)) || set -- "${clients[@]}"
for client; do
	[[ -f $here/check_$client.py ]] || fail "usage: $0 [CLIENT...]   where CLIENT is one of: ${clients[*]}"
done
[[ -x $sluiced ]] || fail "bin/sluiced is missing. Run task build."
from_conda conda "${versions[@]}"
[[ " $* " != *" snakemake "* ]] || from_debian snakemake
[[ " $* " != *" htcondor "* ]] || htcondor_from_debian_13
fetch_engine

status=0
for client; do check "$client" || status=1; done
exit "$status"
