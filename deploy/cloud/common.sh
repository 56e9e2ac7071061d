# shellcheck shell=bash
# Sourced by resume.sh and suspend.sh. A provider defines start_node and stop_node, which may each be run twice for a node.
set -euo pipefail
umask 077

settings=${SLUICE_CLOUD_CONF:-/etc/sluice/cloud.conf}
if [[ -e $settings ]]; then
	# shellcheck source=/dev/null
	. "$settings"
fi
# shellcheck source=/dev/null
. "${BASH_SOURCE%/*}/providers/${PROVIDER:-local}.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# boot_script NODE: print the path of a script that gives a new machine its credential and starts its agent.
# It reaches the provider as a file, so the credential is on no command line.
boot_script() {
	sluiced credential --from "${CLUSTER_KEYS:?name the folder that sluiced init made}" --node "$1" --out "$scratch/$1.cred" >&2 || return
	cat >"$scratch/$1.boot" <<-SCRIPT
		#!/bin/sh
		set -eu
		# The metadata service would hand this script to any job.
		iptables -I OUTPUT -d 169.254.169.254 -p tcp --dport 80 -m owner ! --uid-owner 0 -j REJECT
		install -m 600 /dev/null /etc/sluice/machine.cred
		base64 -d >/etc/sluice/machine.cred <<'CREDENTIAL'
		$(base64 <"$scratch/$1.cred")
		CREDENTIAL
		systemctl start --no-block sluice-agent
	SCRIPT
	echo "$scratch/$1.boot"
}

# each_node FUNCTION HOSTLIST: run it for 16 nodes at a time, and fail if it does for any.
each_node() {
	local nodes node running=0 status=0
	nodes=$(sluice scontrol show hostnames "$2")
	for node in $nodes; do
		"$1" "$node" &
		if ((++running == 16)); then
			wait -n || status=1
			running=$((running - 1))
		fi
	done
	for ((; running > 0; running--)); do wait -n || status=1; done
	return "$status"
}
