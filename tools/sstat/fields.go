package sstat

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/hostlist"
)

const (
	pidFormat     = "jobid,nodelist,pids"
	defaultFormat = "jobid,maxvmsize,maxvmsizenode,maxvmsizetask,avevmsize,maxrss,maxrssnode,maxrsstask,averss," +
		"maxpages,maxpagesnode,maxpagestask,avepages,mincpu,mincpunode,mincputask,avecpu,ntasks," +
		"avecpufreq,reqcpufreqmin,reqcpufreqmax,reqcpufreqgov,consumedenergy," +
		"maxdiskread,maxdiskreadnode,maxdiskreadtask,avediskread,maxdiskwrite,maxdiskwritenode,maxdiskwritetask,avediskwrite," +
		"tresusageinave,tresusageinmax,tresusageinmaxnode,tresusageinmaxtask," +
		"tresusageinmin,tresusageinminnode,tresusageinmintask,tresusageintot," +
		"tresusageoutave,tresusageoutmax,tresusageoutmaxnode,tresusageoutmaxtask," +
		"tresusageoutmin,tresusageoutminnode,tresusageoutmintask,tresusageouttot"
)

type field = accttable.Field[*row]

func fields() []field {
	var (
		cpu     = counter("cpu", func(t task) int64 { return t.UserMicros + t.SystemMicros }, formatCPU)
		read    = counter("fs/disk", func(t task) int64 { return t.ReadBytes }, formatCount)
		written = counter("fs/disk", func(t task) int64 { return t.WriteBytes }, formatCount)
		pages   = counter("pages", func(t task) int64 { return t.MajorFaults }, formatCount)
		rss     = resource{"mem", func(t task) int64 { return t.RSSBytes }, func(t task) int64 { return t.MaxRSSBytes }, formatMemory}
		virtual = resource{"vmem", func(t task) int64 { return t.VMBytes }, func(t task) int64 { return t.MaxVMBytes }, formatMemory}
	)
	unmeasured := func(name string, width int, value string) field {
		return field{Name: name, Width: width, Help: "always " + value, Value: func(*row) string { return value }}
	}
	all := slices.Concat(
		[]field{
			{Name: "JobID", Width: -12, Help: "the job and the step", Value: func(r *row) string { return r.id }},
			{Name: "Nodelist", Width: 20, Help: "the nodes that answered", Value: func(r *row) string { return hostlist.Fold(r.nodes) }},
			{Name: "NTasks", Width: 8, Help: "the tasks that still run", Value: func(r *row) string { return strconv.Itoa(len(r.tasks)) }},
			{Name: "Pids", Width: 20, Help: "the ids of their processes", Value: (*row).pids},
			unmeasured("AveCPUFreq", 10, "0"),
			meter("ConsumedEnergy", 14, "the joules that its GPUs have used", describe.Metered.Energy),
			meter("ConsumedEnergyRaw", 17, "the same, as a plain number", describe.Metered.Joules),
			meter("GPUMem", 10, "Sluice's own: the peak of GPU memory on one node", describe.Metered.GPUMemory),
			meter("GPUUtil", 7, "Sluice's own: the percentage of the time that an average GPU has been busy", describe.Metered.Utilisation),
			meter("NetIn", 10, "Sluice's own: bytes received through sockets", describe.Metered.NetIn),
			meter("NetOut", 10, "Sluice's own: bytes sent through sockets", describe.Metered.NetOut),
			unmeasured("ReqCPUFreq", 10, "Unknown"), unmeasured("ReqCPUFreqMin", 13, "Unknown"),
			unmeasured("ReqCPUFreqMax", 13, "Unknown"), unmeasured("ReqCPUFreqGov", 13, "Unknown"),
		},
		resourceFields("CPU", "CPU time", cpu, least, [...]int{10, 10, 10, 10}),
		resourceFields("DiskRead", "bytes read", read, most, [...]int{12, 12, 15, 15}),
		resourceFields("DiskWrite", "bytes written", written, most, [...]int{12, 12, 16, 16}),
		resourceFields("Pages", "major page faults", pages, most, [...]int{10, 8, 12, 14}),
		resourceFields("RSS", "resident memory", rss, most, [...]int{10, 10, 10, 10}),
		resourceFields("VMSize", "virtual memory", virtual, most, [...]int{10, 10, 14, 14}),
		tresFields("TRESUsageIn", "CPU time, reads, memory and page faults", describe.Metered.UsageIn, cpu, read, rss, pages, virtual),
		tresFields("TRESUsageOut", "writes", describe.Metered.UsageOut, written))
	slices.SortFunc(all, func(a, b field) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return all
}

// resourceFields are the average, one extreme, and that one's node and task.
func resourceFields(name, what string, one resource, e extreme, widths [4]int) []field {
	title := e.prefix() + name
	return []field{
		{Name: "Ave" + name, Width: widths[0], Help: "the " + what + " of an average task, now", Value: summary(average).of(one)},
		{Name: title, Width: widths[1], Help: e.describe(what), Value: summary(e.value).of(one)},
		{Name: title + "Node", Width: widths[2], Help: "the node of " + title, Value: summary(e.node).of(one)},
		{Name: title + "Task", Width: widths[3], Help: "the task of " + title, Value: summary(e.rank).of(one)},
	}
}

func meter(name string, width int, help string, show func(describe.Metered) string) field {
	return field{Name: name, Width: width, Help: help, Value: func(r *row) string { return show(r.metered) }}
}

func tresFields(prefix, what string, metered func(describe.Metered) []string, resources ...resource) []field {
	column := func(name, help string, s summary) field {
		return field{Name: name, Width: len(name), Help: help, Value: s.ofEach(resources)}
	}
	columns := []field{
		column(prefix+"Ave", "the "+what+" of an average task, now", average),
		{Name: prefix + "Tot", Width: len(prefix + "Tot"), Help: "the " + what + " of all tasks, now, with their use of GPUs and networks", Value: func(r *row) string {
			items := slices.Concat(cli.SplitList(summary(total).ofEach(resources)(r)), metered(r.metered))
			slices.Sort(items)
			return strings.Join(items, ",")
		}},
	}
	for _, e := range []extreme{least, most} {
		title := prefix + e.prefix()
		columns = append(columns, column(title, e.describe(what), e.value),
			column(title+"Node", "the nodes of "+title, e.node), column(title+"Task", "the tasks of "+title, e.rank))
	}
	return columns
}

func (e extreme) prefix() string { return map[extreme]string{least: "Min", most: "Max"}[e] }

func (e extreme) describe(what string) string {
	return "the " + map[extreme]string{least: "least", most: "most"}[e] + " " + what + " that a task has reached"
}
