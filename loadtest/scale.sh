#!/usr/bin/env bash
# Prints the figures of the scale table in docs/performance.md, one to a line.
#
#   scale.sh [full|tenth] [PART...]     commands, submit, pending, history or fleet; default: all
#
# `commands` needs the timing script and slurm.conf in the folder BENCH. If SLURM_ENV names a file that
# points the commands at an idle Slurm with that configuration, it times that too.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

size=full divisor=1
if [[ ${1:-} =~ ^(full|tenth)$ ]]; then
	size=$1
	shift
fi
[[ $size == full ]] || divisor=10
readonly bench=${BENCH:-$PWD/../shared/bench}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# on_cluster CONF COMMAND...
on_cluster() {
	rm -rf "$work/state"
	bin/sluiced up --log-level error --state "$work/state" --conf "$1" -- "${@:2}"
}

# benchmark NAME JOBS prints a line for each figure that it reports.
benchmark() {
	go test ./loadtest/history -run '^$' -bench "$1" -benchtime 1x -timeout 30m -jobs "$(($2 / divisor))" |
		awk -v name="${1,,}" '/ns\/op/ { for (i = 5; i < NF; i += 2) print name "-" $(i + 1), $i; next } /FAIL|_test\.go/'
}

part_commands() {
	if [[ ! -x $bench/run ]]; then
		echo "Skipped commands: there is no $bench/run." >&2
		return
	fi
	export QUEUE=$((20000 / divisor))
	on_cluster "$bench/slurm.conf" "$bench/run"
	if [[ -n ${SLURM_ENV:-} ]]; then
		bash -c '. "$0" && "$1"' "$SLURM_ENV" "$bench/run" | sed 's/^/slurm_/'
	fi
}

part_submit() {
	printf '%s\n' MaxJobCount=1000000 'NodeName=n1 NodeHostname=localhost' 'PartitionName=main Nodes=ALL Default=YES' >"$work/slurm.conf"
	go build -o "$work/submit" ./loadtest/submit
	on_cluster "$work/slurm.conf" "$work/submit" -jobs $((200000 / divisor)) -keep |
		awk '$1 == "rate" { print "submit_rate", $2, $3 } $1 == "latency" { print "submit_p99", $7 }'
}

part_pending() { benchmark Pending 1000000; }

part_history() { benchmark Accounting 15000000; }

part_fleet() { go run ./loadtest/fleet -size "$size" -measure reconnect,rate,soak; }

(($#)) || set -- commands submit pending history fleet
for part; do
	if ! declare -F "part_$part" >/dev/null; then
		echo "usage: scale.sh [full|tenth] [commands|submit|pending|history|fleet]..." >&2
		exit 2
	fi
	"part_$part"
done
