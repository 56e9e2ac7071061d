package jobspec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// ReadGres puts what a request asks of GPUs and other generic resources into res, without the
// defaults of any cluster. Steps are read with it too.
func ReadGres(req *api.JobRequest, res *api.Resources) *api.Error {
	perTask, refusal := readTresPerTask(req.TresPerTask, res)
	if refusal != nil {
		return refusal
	}
	for _, way := range []struct {
		into       *string
		list, gpus string
	}{
		{&res.GresPerJob, "", string(req.GPUs)},
		{&res.GresPerNode, req.Gres, string(req.GPUsPerNode)},
		{&res.GresPerSocket, "", string(req.GPUsPerSocket)},
		{&res.GresPerTask, perTask, string(req.GPUsPerTask)},
	} {
		if *way.into, refusal = joinGres(way.list, way.gpus); refusal != nil {
			return refusal
		}
	}
	res.SocketsPerNode, res.CPUsPerGPU, res.TasksPerGPU = req.SocketsPerNode, req.CPUsPerGPU, req.NtasksPerGPU
	if req.MemPerGPU != "" {
		if res.MemPerGPU, refusal = parseSize("mem-per-gpu", string(req.MemPerGPU)); refusal != nil {
			return refusal
		}
	}
	return cmp.Or(readGresFlags(req.GresFlags, res), checkGresCounts(res))
}

// joinGres writes a list and a [TYPE:]COUNT list of GPUs as one, in the one spelling that specs keep.
func joinGres(list, gpus string) (string, *api.Error) {
	if list == "" && gpus == "" {
		return "", nil
	}
	var items []string
	if list != "" && !strings.EqualFold(list, "none") {
		items = append(items, list)
	}
	for item := range strings.FieldsFuncSeq(gpus, func(r rune) bool { return r == ',' }) {
		if _, err := gres.ParseCount(item[strings.LastIndex(item, ":")+1:]); err != nil {
			return "", placement.ErrInvalidGres
		}
		items = append(items, api.GPU+":"+item)
	}
	amounts, err := gres.Parse(strings.Join(items, ","))
	if err != nil {
		return "", placement.ErrInvalidGres
	}
	return gres.Format(amounts), nil
}

// readTresPerTask takes the CPUs out of a list, and returns its generic resources.
func readTresPerTask(list string, res *api.Resources) (string, *api.Error) {
	var rest []string
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		name, count, _ := strings.Cut(strings.Replace(item, ":", "=", 1), "=")
		switch cpus, ok := parseCount(count, maxNodeCPUs); {
		case name == "cpu" && ok && cpus > 0 && cmp.Or(res.CPUsPerTask, cpus) == cpus:
			res.CPUsPerTask = cpus
		case strings.HasPrefix(name, "gres"):
			rest = append(rest, item)
		default:
			return "", Invalid("tres-per-task").WithDetail("--tres-per-task takes gres/NAME=COUNT, and cpu=COUNT if it agrees with --cpus-per-task")
		}
	}
	return strings.Join(rest, ","), nil
}

// CheckGresFlags refuses a bad --gres-flags.
func CheckGresFlags(list string) *api.Error { return readGresFlags(list, new(api.Resources)) }

func readGresFlags(list string, res *api.Resources) *api.Error {
	for flag := range strings.FieldsFuncSeq(strings.ToLower(list), func(r rune) bool { return r == ',' }) {
		switch flag {
		case "enforce-binding", "disable-binding":
			res.EnforceBinding = flag == "enforce-binding"
		case "multiple-tasks-per-sharing": // It is always so.
		case "one-task-per-sharing", "allow-task-sharing":
			return api.Errorf(api.CodeUnsupported, "--gres-flags=%s is not supported", flag)
		default:
			return Invalid("gres-flags")
		}
	}
	return nil
}

func checkGresCounts(res *api.Resources) *api.Error {
	switch {
	case min(res.SocketsPerNode, res.CPUsPerGPU, res.TasksPerGPU) < 0 || max(res.SocketsPerNode, res.CPUsPerGPU, res.TasksPerGPU) > maxNodeCPUs:
		return api.Errorf(api.CodeInvalidOption, "Counts of sockets, and of CPUs and tasks for a GPU, must be from 0 to %d", maxNodeCPUs)
	case res.GresPerSocket != "" && res.SocketsPerNode == 0:
		return placement.ErrInvalidGres.WithDetail("--gpus-per-socket option requires --sockets-per-node specification")
	case res.TasksPerGPU > 0 && (res.GresPerTask != "" || res.GresPerSocket != "" || res.TasksPerNode > 0):
		return placement.ErrInvalidGres.WithDetail("--ntasks-per-gpu excludes --gpus-per-task, --gpus-per-socket and --ntasks-per-node")
	case res.CPUsPerGPU > 0 && res.CPUsPerTask > 0:
		return placement.ErrInvalidGres.WithDetail("--cpus-per-gpu is mutually exclusive with --cpus-per-task")
	}
	return nil
}

// checkGres refuses names that the cluster does not know, and counts that cannot all hold.
func (d *draft) checkGres() *api.Error {
	res := &d.spec.Resources
	wants, err := gres.Wants(res)
	if err != nil {
		return placement.ErrInvalidGres.WithDetail("%v", err)
	}
	for _, want := range wants {
		switch {
		case !d.Site.KnowsGres(want.Name):
			return placement.ErrInvalidGres
		case want.PerJob > 0 && want.PerJob < int64(res.MinNodes):
			return placement.ErrInvalidGres.WithDetail("Each node needs a GPU, and %d are too few for %d nodes", want.PerJob, res.MinNodes)
		case want.PerJob > 0 && res.Tasks > 0 && (want.PerTask > 0 && want.PerJob != want.PerTask*int64(res.Tasks) ||
			res.TasksPerGPU > 0 && want.PerJob*int64(res.TasksPerGPU) != int64(res.Tasks)):
			return placement.ErrInvalidGres.WithDetail("The counts of GPUs and of tasks do not agree")
		}
	}
	if res.TasksPerGPU > 0 && len(wants) == 0 && (res.Tasks == 0 || res.Tasks%res.TasksPerGPU != 0) {
		return placement.ErrInvalidGres.WithDetail("--ntasks-per-gpu needs a count of GPUs, or a count of tasks that is a multiple of it")
	}
	return nil
}

func wantsGPUs(res *api.Resources) bool {
	wants, _ := gres.Wants(res) // checkGres refuses bad ones.
	return res.TasksPerGPU > 0 || slices.ContainsFunc(wants, func(w gres.Want) bool { return w.Name == api.GPU })
}

// setGPUDefaults gives each GPU the partition's or the cluster's CPUs and memory, unless the job names its own.
func (d *draft) setGPUDefaults(part *api.Partition, memoryGiven bool) {
	res := &d.spec.Resources
	if !wantsGPUs(res) {
		res.CPUsPerGPU, res.MemPerGPU = 0, 0
		return
	}
	if res.CPUsPerGPU == 0 && res.CPUsPerTask == 0 {
		res.CPUsPerGPU = cmp.Or(part.GPU.CPUs, d.Site.Config.GPU.CPUs)
	}
	if !memoryGiven {
		res.MemPerGPU = cmp.Or(part.GPU.Mem, d.Site.Config.GPU.Mem)
	}
}
