package slurmconf

import (
	"cmp"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// machineConf is the configuration of a cluster that has no file, but for its node. Memory is not
// scheduled, or a job that asks for none would be given all of it.
const machineConf = `SelectTypeParameters=CR_CPU
ReturnToService=2
MaxArraySize=1000001
MaxJobCount=2000000
AccountingStoreFlags=job_comment,job_script,job_env
PartitionName=main Default=YES
`

// ForMachine returns the configuration of a cluster that is one machine.
func ForMachine(hostname string, m api.Machine) *api.Config {
	cfg, err := Parse(machineConf)
	if err != nil {
		panic("slurmconf: the built-in configuration is invalid: " + err.Error())
	}
	name, _, _ := strings.Cut(hostname, ".")
	if _, err := identifier(name); err != nil || isAll(name) || strings.ContainsAny(name, "[]") {
		name = "localhost"
	}
	host := cmp.Or(hostname, name)
	node := api.NodeConfig{
		Name: name, Hostname: host, Addr: host, Weight: 1, AutoDetect: api.DetectAll, RealMemory: max(m.Mem, 1), TmpDisk: m.TmpDisk,
		CPUs: max(m.CPUs, 1), Boards: 1, Sockets: m.Sockets, CoresPerSocket: m.CoresPerSocket, ThreadsPerCore: m.ThreadsPerCore,
	}
	// A container's share of a machine, or a mix of cores, has no regular shape.
	if node.Sockets*node.CoresPerSocket*node.ThreadsPerCore != node.CPUs {
		node.Sockets, node.CoresPerSocket, node.ThreadsPerCore = 1, node.CPUs, 1
	}
	cfg.Nodes = []api.NodeConfig{node}
	cfg.Partitions[0].Nodes = name
	return cfg
}
