#!/usr/bin/env bash
# Runs before the other containers. It makes what is missing, and hands out the current server.cred.
#
#   docker compose run --rm setup [reissue]     reissue: replace the machines' credentials too
set -euo pipefail
umask 077
readonly mode=${1:-}
if [[ $mode && $mode != reissue ]]; then
	echo "usage: setup [reissue]" >&2
	exit 2
fi

# put FILE: replaces FILE with standard input in one step, since running parts read it.
put() { cat >"$1.new" && mv "$1.new" "$1"; }

# issue node|login FOLDER: the folder is named after the machine.
issue() {
	if [[ $mode == reissue || ! -e $2/machine.cred ]]; then
		sluiced credential --from /keys "--$1" "${2##*/}" --out "$2/machine.cred"
	fi
}

[[ -e /keys/server.cred ]] || sluiced init --out /keys --bus bus1:4222,bus2:4222,bus3:4222 >/dev/null
put /secrets/server/server.cred </keys/server.cred
issue login /secrets/login
for folder in /secrets/nodes/*; do issue node "$folder"; done

if [[ ! -e /secrets/clickhouse/dsn ]]; then
	password=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
	printf %s "$password" | put /secrets/clickhouse/password
	echo "clickhouse://sluice:$password@clickhouse:9000/sluice" | put /secrets/clickhouse/dsn
fi

while IFS=: read -r _ _ uid gid _ home _; do
	if [[ $home == /home/* && ! -e $home ]]; then
		install -d -m 750 -o "$uid" -g "$gid" "$home"
	fi
done </etc/passwd
