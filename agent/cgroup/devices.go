package cgroup

import (
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// device is a special file, as the kernel knows it under any name.
type device struct {
	block        bool
	major, minor uint32
}

// Deny keeps the group's processes from opening these files. It passes over those that are not devices.
func (g Group) Deny(files []string) error {
	p, found := g.playing(Devices)
	var devices []device
	for _, file := range files {
		var stat unix.Stat_t
		if unix.Stat(file, &stat) != nil {
			continue
		}
		if kind := stat.Mode & unix.S_IFMT; kind == unix.S_IFCHR || kind == unix.S_IFBLK {
			devices = append(devices, device{kind == unix.S_IFBLK, unix.Major(stat.Rdev), unix.Minor(stat.Rdev)})
		}
	}
	if !found || len(devices) == 0 {
		return nil
	}
	return p.deny(p.dir, devices)
}

func (v1) deny(dir string, devices []device) error {
	for _, d := range devices {
		kind := 'c'
		if d.block {
			kind = 'b'
		}
		if err := write(dir, "devices.deny", fmt.Sprintf("%c %d:%d rwm", kind, d.major, d.minor)); err != nil {
			return err
		}
	}
	return nil
}

func (v2) deny(dir string, devices []device) error {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Name: "sluice_devices", Type: ebpf.CGroupDevice, Instructions: denying(devices), License: license})
	if err != nil {
		return fmt.Errorf("load the eBPF program: %w", err)
	}
	defer program.Close() //nolint:errcheck // The cgroup keeps it.
	return attach(dir, program, ebpf.AttachCGroupDevice)
}

// denying is a program over the kernel's bpf_cgroup_dev_ctx: the kind in the low half of its first
// word, and then the major and the minor number.
func denying(devices []device) asm.Instructions {
	program := asm.Instructions{
		asm.LoadMem(asm.R2, asm.R1, 0, asm.Word), asm.And.Imm(asm.R2, 0xffff),
		asm.LoadMem(asm.R3, asm.R1, 4, asm.Word), asm.LoadMem(asm.R4, asm.R1, 8, asm.Word),
	}
	label := func(i int) string { return fmt.Sprint("device", i) }
	for i, d := range devices {
		kind := int32(unix.BPF_DEVCG_DEV_CHAR)
		if d.block {
			kind = unix.BPF_DEVCG_DEV_BLOCK
		}
		program = append(program,
			asm.JNE.Imm(asm.R2, kind, label(i+1)).WithSymbol(label(i)),
			asm.JNE.Imm(asm.R3, int32(d.major), label(i+1)),
			asm.JNE.Imm(asm.R4, int32(d.minor), label(i+1)),
			asm.Mov.Imm(asm.R0, 0), asm.Return())
	}
	return append(program, asm.Mov.Imm(asm.R0, 1).WithSymbol(label(len(devices))), asm.Return())
}

func probeDevices(dir string) error {
	return inTrialGroup(dir, func(trial string) error { return v2{}.deny(trial, nil) })
}

// license is that of the eBPF programs. They use no helper that is for the GPL only.
const license = "Apache-2.0"

// attach lasts as long as the cgroup does, and holds for all beneath it, whatever those add.
func attach(dir string, program *ebpf.Program, hook ebpf.AttachType) error {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err == nil {
		err = link.RawAttachProgram(link.RawAttachProgramOptions{Target: fd, Program: program, Attach: hook, Flags: unix.BPF_F_ALLOW_MULTI})
		_ = unix.Close(fd)
	}
	if err != nil {
		return fmt.Errorf("attach an eBPF program to %s: %w", dir, err)
	}
	return nil
}

func inTrialGroup(dir string, try func(trial string) error) error {
	trial, err := os.MkdirTemp(dir, "trial-")
	if err != nil {
		return err
	}
	defer unix.Rmdir(trial) //nolint:errcheck // It goes with its parent otherwise.
	return try(trial)
}
