package cgroup

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/rlimit"
	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// counter counts one direction of traffic. One program serves every group, and the kernel gives each
// group that it is attached to a tally of its own, for each CPU.
type counter struct {
	program *ebpf.Program
	tallies *ebpf.Map
	hook    ebpf.AttachType
	// hookID is the kernel's number for the hook, which is part of a tally's key.
	hookID uint32
}

type tally struct{ Bytes, Packets int64 }

// tallyKey is the kernel's bpf_cgroup_storage_key.
type tallyKey struct {
	Cgroup  uint64
	Hook, _ uint32
}

// counters are for what comes in and what goes out. They last as long as the process.
var counters = sync.OnceValues(func() ([2]*counter, error) {
	_ = rlimit.RemoveMemlock() // Only kernels before 5.11 need it, and loading says if it was needed.
	in, inErr := newCounter(ebpf.AttachCGroupInetIngress, unix.BPF_CGROUP_INET_INGRESS)
	out, outErr := newCounter(ebpf.AttachCGroupInetEgress, unix.BPF_CGROUP_INET_EGRESS)
	if errors.Is(inErr, unix.EPERM) {
		return [2]*counter{}, errors.New("the agent may not load eBPF programs")
	}
	return [2]*counter{in, out}, errors.Join(inErr, outErr)
})

func newCounter(hook ebpf.AttachType, hookID uint32) (*counter, error) {
	tallies, err := ebpf.NewMap(&ebpf.MapSpec{Name: "sluice_traffic", Type: ebpf.PerCPUCGroupStorage, KeySize: 16, ValueSize: 16})
	if err != nil {
		return nil, fmt.Errorf("make an eBPF map: %w", err)
	}
	// The offsets in the kernel's __sk_buff of a packet's length, and of how many it stands for.
	const length, segments = 0, 164
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "sluice_traffic", Type: ebpf.CGroupSKB, AttachType: hook, License: license,
		Instructions: asm.Instructions{
			asm.LoadMem(asm.R6, asm.R1, length, asm.Word),
			asm.LoadMem(asm.R7, asm.R1, segments, asm.Word),
			asm.JNE.Imm(asm.R7, 0, "add"),
			asm.Mov.Imm(asm.R7, 1),
			asm.LoadMapPtr(asm.R1, tallies.FD()).WithSymbol("add"),
			asm.Mov.Imm(asm.R2, 0),
			asm.FnGetLocalStorage.Call(),
			asm.StoreXAdd(asm.R0, asm.R6, asm.DWord),
			asm.Add.Imm(asm.R0, 8),
			asm.StoreXAdd(asm.R0, asm.R7, asm.DWord),
			asm.Mov.Imm(asm.R0, 1), // Let the packet pass.
			asm.Return(),
		},
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("load an eBPF program: %w", err), tallies.Close())
	}
	return &counter{program, tallies, hook, hookID}, nil
}

func (c *counter) read(dir string) (sum tally, err error) {
	var (
		stat   unix.Stat_t
		perCPU []tally
	)
	if err = unix.Stat(dir, &stat); err == nil {
		err = c.tallies.Lookup(tallyKey{Cgroup: stat.Ino, Hook: c.hookID}, &perCPU)
	}
	for _, t := range perCPU {
		sum = tally{sum.Bytes + t.Bytes, sum.Packets + t.Packets}
	}
	return sum, err
}

func countTraffic(dir string) error {
	both, err := counters()
	for i := 0; err == nil && i < len(both); i++ {
		err = attach(dir, both[i].program, both[i].hook)
	}
	return err
}

func probeCounters(dir string) error { return inTrialGroup(dir, countTraffic) }

// CountTraffic starts counting the IP packets of the group's sockets, and of those beneath it.
func (g Group) CountTraffic() error {
	if p, found := g.playing(Network); found {
		return countTraffic(p.dir)
	}
	return nil
}

// Traffic is what has been counted, with the packets' headers, or nil if nothing is being counted.
func (g Group) Traffic() *api.Traffic {
	p, found := g.playing(Network)
	if !found {
		return nil
	}
	both, _ := counters() // The role was refused if they could not be made.
	in, inErr := both[0].read(p.dir)
	out, outErr := both[1].read(p.dir)
	if inErr != nil || outErr != nil {
		return nil
	}
	return &api.Traffic{InBytes: in.Bytes, OutBytes: out.Bytes, InPackets: in.Packets, OutPackets: out.Packets}
}
