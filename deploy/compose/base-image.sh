#!/usr/bin/env bash
# Makes the image sluice-base with no registry: Sluice's programs, and this machine's own shell, tools
# and C library. It also links bin/libchdb.so to the embedded ClickHouse. compose.local.yaml uses both.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
umask 022

readonly tools=(
	awk basename bash cat chmod cp cut date dirname env false find getent grep head hostname id install ln ls
	mkdir mktemp mv od printenv ps rm sed seq sh sleep sort tail tee touch tr true uname uniq wc whoami xargs
)
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

find_engine() {
	if [[ ${CHDB_LIB_PATH:-} ]]; then
		find "$(realpath "$CHDB_LIB_PATH")" -maxdepth 1 -name 'libchdb*.so'
	else
		find "${XDG_CACHE_HOME:-$HOME/.cache}/sluice" -name 'libchdb-*.so' 2>/dev/null || true
	fi | sort -V | tail -n 1
}

# add_libraries FILE...: copies the shared libraries that the files need.
add_libraries() {
	local library
	# ldd fails on a static program.
	{ ldd "$@" 2>/dev/null || true; } | grep -oP '^\s.*?\K/\S+' | sort -u | while read -r library; do
		install -D "$library" "$tree$library"
	done
}

go build -o bin/ ./tools/sluice ./tools/sluiced
# A cluster fetches the engine when it first starts.
[[ $(find_engine) ]] || bin/sluiced up --state "$tree/first" -- true
rm -rf "$tree/first"
engine=$(find_engine)
ln -sf "${engine:?the embedded ClickHouse could not be fetched; set CHDB_LIB_PATH}" bin/libchdb.so

mkdir -p "$tree"/{etc,home,root,tmp,usr/bin,usr/local/bin}
chmod 755 "$tree"
chmod 1777 "$tree/tmp"
ln -s usr/bin "$tree/bin"
for tool in "${tools[@]}"; do
	install "$(PATH=/usr/bin:/bin type -P "$tool")" "$tree/usr/bin/$tool"
done
install bin/sluice bin/sluiced "$tree/usr/local/bin/"
add_libraries "$tree"/usr/bin/* "$tree"/usr/local/bin/* "$engine"
echo 'root:x:0:0::/root:/bin/bash' >"$tree/etc/passwd"
echo 'root:x:0:' >"$tree/etc/group"
printf '%s\n' 'passwd: files' 'group: files' 'hosts: files dns' >"$tree/etc/nsswitch.conf"

tar -C "$tree" --owner=0 --group=0 -c . | docker import - sluice-base
