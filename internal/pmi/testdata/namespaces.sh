#!/bin/bash
# Runs job.sh on a cluster whose two nodes are network namespaces on a bridge. This script is the
# first process of new PID, mount, host name and network namespaces, so all that it makes ends with it.
set -euo pipefail
[[ $$ == 1 ]] || { echo "run this under unshare" >&2; exit 2; }
sluiced=$1/sluiced
subnet=198.51.100

await() {
	for _ in $(seq 1200); do
		if "$@" 2>/dev/null; then return; fi
		sleep 0.1
	done
	echo "gave up waiting for: $*" >&2
	exit 1
}

printf '%s\n' '127.0.0.1 localhost' "$subnet.10 head" "$subnet.1 n1" "$subnet.2 n2" >hosts
mount --bind hosts /etc/hosts
hostname head
ip link set lo up
ip link add br0 address 02:00:00:00:00:01 up type bridge
ip address add $subnet.10/24 dev br0

cat >slurm.conf <<CONF
ClusterName=mpi
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
KillWait=2
NodeName=n[1-2] CPUs=2 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
CONF
"$sluiced" init --out keys --bus $subnet.10:4222
"$sluiced" credential --from keys --login head --out head.cred
"$sluiced" bus --cred keys/server.cred --state bus --index 1 &>bus.log &
"$sluiced" serve --cred keys/server.cred --conf slurm.conf submission scheduling node gateway &>serve.log &
"$sluiced" login --cred head.cred --state head &>head.log &

for number in 1 2; do
	node=n$number
	touch $node.net $node.uts
	unshare --net=$node.net --uts=$node.uts hostname $node
	ip link add $node master br0 up type veth peer name eth0 netns "$PWD/$node.net"
	on_node=(nsenter "--net=$node.net" "--uts=$node.uts")
	printf '%s\n' 'link set lo up' "address add $subnet.$number/24 dev eth0" 'link set eth0 up' | "${on_node[@]}" ip -batch -
	"$sluiced" credential --from keys --node $node --out $node.cred
	"${on_node[@]}" "$sluiced" agent --cred $node.cred --state $node &>$node.log &
done

await test -x head/bin/sbatch
PATH=$PWD/head/bin:$PATH
nodes_are_idle() { [[ $(sinfo -h -o '%D %t') == '2 idle' ]]; }
await nodes_are_idle
sbatch --wait -N2 --ntasks-per-node=2 -o job.log job.sh
