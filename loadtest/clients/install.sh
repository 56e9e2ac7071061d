# shellcheck shell=bash
# Installs programs into a cache, without root. run.sh and lint.sh source this.

readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/sluice-clients

fail() {
	echo "$*" >&2
	exit 1
}

# from_conda NAME SPEC... fills $cache/NAME, unless it already holds those versions.
from_conda() {
	local home=$cache/$1 log
	shift
	[[ $(cat "$home/.installed" 2>/dev/null) != "$*" ]] || return 0
	type -P micromamba >/dev/null || fail "micromamba is missing. It installs $*."
	echo "Installing $*" >&2
	rm -rf "$home"
	# Its --quiet would hide the errors too.
	log=$(micromamba create --yes --prefix "$home" --override-channels --channel conda-forge "$@" 2>&1) || fail "$log"
	echo "$*" >"$home/.installed"
}

# from_debian PACKAGE unpacks it into $cache/PACKAGE, with what it needs and this machine lacks.
from_debian() {
	local home=$cache/$1 packages file
	[[ ! -f $home/.installed ]] || return 0
	packages=$(apt-get install --simulate --reinstall --no-install-recommends "$1" | awk '$1 == "Inst" { print $2 }') ||
		fail "apt-get cannot find $1. Run apt-get update."
	echo "Installing $1" >&2
	rm -rf "$home"
	mkdir -p "$home/debs"
	(cd "$home/debs" && xargs apt-get download -qq -o APT::Sandbox::User="$(id -un)" <<<"$packages")
	for file in "$home"/debs/*.deb; do dpkg-deb --extract "$file" "$home"; done
	rm -r "$home/debs"
	touch "$home/.installed"
}
