package proctree

import (
	"strconv"

	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// tickMicros is the unit of the times in /proc, which is the same on every Linux machine.
const tickMicros = 10_000

// Measure adds what the process has used, with the children that it has reaped, to a task's figures.
func (p Process) Measure(task *stepio.TaskStat) {
	fields, status, io := statFields(p.PID), readFile(p.PID, "status"), readFile(p.PID, "io")
	if len(fields) < 20 {
		return
	}
	// Each of the process's own figures has its children's two places on.
	withChildren := func(field int) int64 {
		own, _ := strconv.ParseInt(string(fields[field]), 10, 64)
		children, _ := strconv.ParseInt(string(fields[field+2]), 10, 64)
		return own + children
	}
	kilobytes := func(name string) int64 { return int64(numberAfter(status, "\n"+name+":")) << 10 }
	faults, _ := strconv.ParseInt(string(fields[9]), 10, 64)
	task.PIDs = append(task.PIDs, p.PID)
	task.MajorFaults += faults
	task.UserMicros += withChildren(11) * tickMicros
	task.SystemMicros += withChildren(12) * tickMicros
	task.RSSBytes += kilobytes("VmRSS")
	task.VMBytes += kilobytes("VmSize")
	task.MaxRSSBytes = max(task.MaxRSSBytes, task.RSSBytes, kilobytes("VmHWM"))
	task.MaxVMBytes = max(task.MaxVMBytes, task.VMBytes, kilobytes("VmPeak"))
	task.ReadBytes += int64(numberAfter(io, "rchar:"))
	task.WriteBytes += int64(numberAfter(io, "\nwchar:"))
}
