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

# Debian 12 has no HTCondor, and conda-forge's has no daemons. So this unpacks Debian 13's into $cache/htcondor,
# with every library down to the C library, and points its programs at those.
htcondor_from_debian_13() {
	local home=$cache/htcondor packages file apt libraries
	[[ ! -f $home/.installed ]] || return 0
	from_debian patchelf
	echo "Installing HTCondor" >&2
	rm -rf "$home"
	mkdir -p "$home"/apt/lists/partial
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main" >"$home/apt/sources"
	apt=(apt-get -q -o Dir::Etc::SourceList="$home/apt/sources" -o Dir::Etc::SourceParts=- -o Dir::State="$home/apt"
		-o Dir::State::status=/dev/null -o Dir::Cache="$home/apt" -o APT::Sandbox::User="$(id -un)")
	"${apt[@]}" -q update
	packages=$("${apt[@]}" install --simulate --no-install-recommends condor | awk '$1 == "Inst" && $2 ~ /^(condor$|lib|zlib)/ { print $2 }')
	(cd "$home/apt" && xargs "${apt[@]}" -q download <<<"$packages")
	for file in "$home"/apt/*.deb; do dpkg-deb --extract "$file" "$home"; done
	rm -r "$home/apt"
	libraries=$home/usr/lib/x86_64-linux-gnu
	for file in "$home"/usr/{bin,sbin,libexec/condor}/condor_*; do
		[[ ! -L $file && $(head -c 4 "$file") == $'\177ELF' ]] || continue
		"$cache/patchelf/usr/bin/patchelf" --set-interpreter "$libraries/ld-linux-x86-64.so.2" \
			--force-rpath --set-rpath "$libraries:$home/usr/lib:$home/usr/lib/condor" "$file"
	done
	touch "$home/.installed"
}
