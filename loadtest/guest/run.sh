#!/usr/bin/env bash
# Runs Go tests as root in a virtual machine that has Debian's cloud kernel and pure cgroup v2.
#
#   loadtest/guest/run.sh PACKAGE[:PATTERN]...     PATTERN is that of go test -run
#
# It needs qemu-system-x86, cpio and e2fsprogs, and no root. The kernel and BusyBox are fetched with
# apt-get once, and unpacked into a cache. GUEST_TOOLS names further programs to take along,
# GUEST_ACCEL=kvm replaces emulation, and GUEST_TIMEOUT is the most seconds for the whole run.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
cd "$here/../.."
PATH=$PATH:/usr/sbin:/sbin

readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/sluice-guest
scratch=$(mktemp -d)
readonly root=$scratch/root
trap 'rm -rf "$scratch"' EXIT
umask 022

fail() {
	echo "$*" >&2
	exit 1
}

fetch() {
	[[ ! -d $cache ]] || return 0
	local kernel
	kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
	(cd "$scratch" && apt-get download -qq "${kernel:?run apt-get update}" busybox-static)
	mkdir -p "$scratch/cache" "${cache%/*}"
	dpkg-deb --fsys-tarfile "$scratch"/linux-image*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$scratch/cache/kernel"
	dpkg-deb --fsys-tarfile "$scratch"/busybox*.deb | tar -xO --wildcards '*bin/busybox' >"$scratch/cache/busybox"
	chmod +x "$scratch/cache/busybox"
	mv "$scratch/cache" "$cache"
}

# add_libraries lets programs be built as usual, so that they come from the build cache.
add_libraries() {
	local library
	for library in $(ldd "$@" 2>/dev/null | awk '/^\t/ { for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i }' | sort -u); do
		install -D "$library" "$root$library"
	done
}

add_system() {
	local name path
	mkdir -p "$root"/{bin,dev,etc,proc,root,run,sys,tmp,usr/bin,var}
	install "$cache/busybox" "$root/bin/"
	for name in $("$cache/busybox" --list | grep -vx busybox); do ln -s busybox "$root/bin/$name"; done
	# BusyBox's versions of the first few fall short.
	for name in sh bash env setpriv runc ${GUEST_TOOLS:-}; do
		path=$(type -P "$name") || continue
		install "$path" "$root/bin/${name##*/}"
		add_libraries "$path"
	done
	ln -s /bin/env "$root/usr/bin/env"
	printf '%s\n' root:x:0:0::/root:/bin/sh daemon:x:1:1::/:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$root/etc/passwd"
	printf '%s\n' root:x:0: daemon:x:1: nogroup:x:65534: >"$root/etc/group"
	echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
	install "$here/init.sh" "$root/init"
}

# add_test builds a package's tests, and lists them for init.sh.
add_test() {
	local package=${1%%:*} pattern=.
	[[ $1 != *:* ]] || pattern=${1#*:}
	local home=$root/tests/$package
	mkdir -p "$home"
	go test -c -ldflags=-s -o "$home/go.test" "./$package"
	add_libraries "$home/go.test"
	[[ ! -d $package/testdata ]] || cp -R "$package/testdata" "$home/"
	if [[ ! -d $root/programs && $(go list -deps -test "./$package") == *internal/clustertest* ]]; then
		go build -ldflags=-s -o "$root/programs/" ./tools/sluice ./tools/sluiced
		add_libraries "$root"/programs/*
	fi
	echo "$package $pattern" >>"$root/tests/list"
}

boot() {
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$scratch/initramfs"
	# A disk makes /tmp something whose traffic a cgroup counts. This kernel needs no module for NVMe.
	mke2fs -q -t ext4 "$scratch/disk" 2G >/dev/null
	timeout "${GUEST_TIMEOUT:-1800}" qemu-system-x86_64 -accel "${GUEST_ACCEL:-tcg}" -cpu max -smp 2 -m 1536 \
		-nodefaults -display none -no-reboot -serial stdio \
		-drive "file=$scratch/disk,format=raw,if=none,id=disk,cache=unsafe" -device nvme,serial=tmp,drive=disk \
		-kernel "$cache/kernel" -initrd "$scratch/initramfs" \
		-append 'console=ttyS0 loglevel=1 panic=-1 cgroup_no_v1=all mitigations=off' </dev/null | tee "$scratch/console"
}

(($#)) || fail "usage: $0 PACKAGE[:PATTERN]..."
for tool in qemu-system-x86_64 cpio mke2fs; do
	type -P "$tool" >/dev/null || fail "$tool is missing. Install qemu-system-x86, cpio and e2fsprogs."
done
fetch
add_system
for test; do add_test "${test#./}"; done
boot
grep -q '^guest: all passed' "$scratch/console"
