#!/bin/sh
# The guest's first process: it mounts what a node has, runs the tests that run.sh listed, and powers off.
set -eu
export PATH=/bin HOME=/root SLUICE_TEST_PROGRAMS=/programs

if [ $# = 0 ]; then
	# A container cannot pivot away from the initramfs itself, but it can from a mount of it.
	mkdir /again
	mount --bind / /again
	cd /again
	mount --move . /
	exec chroot . /init mounted
fi

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
until [ -b /dev/nvme0n1 ]; do sleep 0.1; done
mount /dev/nvme0n1 /tmp
chmod 1777 /tmp
hostname guest
ip link set lo up
echo '+cpuset +io +memory' >/sys/fs/cgroup/cgroup.subtree_control
echo "guest: Linux $(uname -r), cgroup v2 with $(cat /sys/fs/cgroup/cgroup.controllers)"

failed=
while read -r package pattern; do
	echo "guest: $package"
	(
		# Each starts as a delegated service does, in a cgroup that is its own but not the root.
		service=$(mktemp -d /sys/fs/cgroup/service-XXXXXX)
		chmod 755 "$service" # As systemd's is. A user's runc looks inside.
		echo 0 >"$service/cgroup.procs"
		cd "/tests/$package"
		exec ./go.test -test.v -test.parallel=1 -test.run "$pattern" </dev/null
	) || failed="$failed $package"
done </tests/list
if [ -z "$failed" ]; then echo "guest: all passed"; else echo "guest: failed:$failed"; fi
poweroff -f
