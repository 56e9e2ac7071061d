package jobspec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Far beyond any real machine, and small enough that a job's CPUs times its memory fits an int64.
const (
	maxJobCPUs  = math.MaxInt32
	maxNodeCPUs = 65533
	maxMemMiB   = math.MaxInt32
)

// readResources reads what a request asks of nodes. The partitions must be set.
func (d *draft) readResources(req *api.JobRequest) *api.Error {
	res := &d.spec.Resources
	res.Tasks, res.TasksPerNode, res.CPUsPerTask = req.Ntasks, req.NtasksPerNode, req.CPUsPerTask
	res.MinCPUs, res.Exclusive = req.MinCPUs, req.Exclusive
	if refusal := CheckOneMemory(req); refusal != nil {
		return refusal
	}
	if refusal := ReadGres(req, res); refusal != nil {
		return refusal
	}
	memoryGiven := req.Mem != "" || req.MemPerCPU != ""
	if d.setGPUDefaults(d.firstPartition(), memoryGiven || req.MemPerGPU != ""); !memoryGiven && res.MemPerGPU == 0 {
		d.setDefaultMemory(d.firstPartition())
	}
	if refusal := cmp.Or(
		given(d.setNodes, req.Nodes),
		given(d.setMemPerNode, req.Mem),
		given(d.setMemPerCPU, req.MemPerCPU),
		given(d.setTmpDisk, req.Tmp),
		d.setConstraint(req.Constraint),
		d.setPrefer(req.Prefer),
		d.setRequired(req.Nodelist),
		d.setExcluded(req.Exclude),
	); refusal != nil {
		return refusal
	}
	return d.settleResources()
}

// settleResources makes the counts agree with each other.
func (d *draft) settleResources() *api.Error {
	res := &d.spec.Resources
	if refusal := checkCounts(res); refusal != nil {
		return refusal
	}
	if res.Tasks > 0 && res.MinNodes > res.Tasks {
		d.warn(fmt.Sprintf("can't run %d processes on %d nodes, setting nnodes to %d", res.Tasks, res.MinNodes, res.Tasks))
		res.MinNodes = res.Tasks
	}
	if res.Tasks > 0 {
		res.MaxNodes = min(res.MaxNodes, res.Tasks)
	}
	return cmp.Or(d.checkGres(), d.settleNodeLists())
}

// CheckOneMemory refuses a request that gives its memory in more than one way.
func CheckOneMemory(req *api.JobRequest) *api.Error {
	if req.Mem != "" && req.MemPerCPU != "" || req.MemPerGPU != "" && req.Mem+req.MemPerCPU != "" {
		return ErrMemoryConflict
	}
	return nil
}

func checkCounts(res *api.Resources) *api.Error {
	if min(res.Tasks, res.TasksPerNode, res.CPUsPerTask, res.MinCPUs) < 0 {
		return api.Errorf(api.CodeInvalidOption, "Counts of tasks and CPUs must not be negative")
	}
	if max(res.TasksPerNode, res.CPUsPerTask, res.MinCPUs) > maxNodeCPUs {
		return ErrNodeConfig.WithDetail("CPU count per node can not be satisfied")
	}
	nodes, perTask := max(1, res.MinNodes, res.MaxNodes), max(1, res.CPUsPerTask)
	perNode := max(max(1, res.TasksPerNode)*perTask, res.MinCPUs)
	if res.Tasks > maxJobCPUs/perTask || nodes > maxJobCPUs/perNode {
		return errTooManyCPUs
	}
	if seats := res.MaxNodes * res.TasksPerNode; seats > 0 && res.Tasks > seats {
		return ErrNodeConfig
	}
	return nil
}

func (d *draft) setNodes(text string) *api.Error {
	least, most, refusal := ParseNodes(text)
	if refusal != nil {
		return refusal
	}
	if most == 0 {
		return errNodeCount
	}
	d.spec.Resources.MinNodes, d.spec.Resources.MaxNodes = max(least, 1), most
	return nil
}

func parseSize(option, text string) (int64, *api.Error) {
	mib, err := memsize.Parse(text)
	if err != nil || mib < 0 || mib > maxMemMiB {
		return 0, Invalid(option)
	}
	return mib, nil
}

func (d *draft) setTmpDisk(text string) (refusal *api.Error) {
	d.spec.Resources.TmpDisk, refusal = parseSize("tmp", text)
	return refusal
}

func (d *draft) setMemPerNode(text string) *api.Error {
	mib, refusal := parseSize("mem", text)
	d.spec.Resources.MemPerNode, d.spec.Resources.MemPerCPU, d.spec.Resources.MemPerGPU = mib, 0, 0
	return refusal
}

func (d *draft) setMemPerCPU(text string) *api.Error {
	mib, refusal := parseSize("mem-per-cpu", text)
	d.spec.Resources.MemPerNode, d.spec.Resources.MemPerCPU, d.spec.Resources.MemPerGPU = 0, mib, 0
	return refusal
}

// setDefaultMemory takes the partition's default, or else the cluster's. Placement applies the
// ceilings, which differ between a job's partitions.
func (d *draft) setDefaultMemory(part *api.Partition) {
	limits := part.Memory
	if limits.DefPerCPU == 0 && limits.DefPerNode == 0 {
		limits = d.Site.Config.Memory
	}
	if d.spec.Resources.MemPerCPU = limits.DefPerCPU; limits.DefPerCPU == 0 {
		d.spec.Resources.MemPerNode = limits.DefPerNode
	}
}

func (d *draft) setConstraint(text string) *api.Error {
	d.spec.Resources.Constraint = text
	return d.checkFeatures(text)
}

func (d *draft) setPrefer(text string) *api.Error {
	d.spec.Resources.Prefer = text
	return d.checkFeatures(text)
}

func (d *draft) checkFeatures(text string) *api.Error {
	if len(text) > maxConstraintBytes {
		return errTooLong.WithDetail("The constraint is longer than %d bytes", maxConstraintBytes)
	}
	if text != "" && d.Site.CheckConstraint(text) != nil {
		return errFeature
	}
	return nil
}

func (d *draft) setRequired(text string) (refusal *api.Error) {
	d.spec.Resources.Required, refusal = d.foldNodes(text)
	return refusal
}

func (d *draft) setExcluded(text string) (refusal *api.Error) {
	d.spec.Resources.Excluded, refusal = d.foldNodes(text)
	return refusal
}

// foldNodes checks that a hostlist names the cluster's nodes, and returns it without repeats.
func (d *draft) foldNodes(text string) (string, *api.Error) {
	if text == "" {
		return "", nil
	}
	if len(text) > api.MaxSpecBytes {
		return "", errTooLong.WithDetail("A node list is longer than %d bytes", api.MaxSpecBytes)
	}
	names, err := hostlist.Expand(text)
	if err != nil {
		return "", api.ErrInvalidNode
	}
	for _, name := range names {
		if _, known := d.Site.NodeIndex(name); !known {
			return "", api.ErrInvalidNode
		}
	}
	return hostlist.FoldSorted(names), nil
}

// settleNodeLists refuses a node that is both required and excluded. A job that names more nodes
// than it may have gets any of them, as in Slurm 24.11, so every other node is excluded instead.
func (d *draft) settleNodeLists() *api.Error {
	res := &d.spec.Resources
	most := cmp.Or(res.MaxNodes, res.Tasks)
	if res.Required == "" || (most == 0 && res.Excluded == "") {
		return nil
	}
	// Both lists have been through foldNodes.
	required, _ := hostlist.Expand(res.Required)
	excluded, _ := hostlist.Expand(res.Excluded)
	slices.Sort(required)
	named := func(name string) bool { _, found := slices.BinarySearch(required, name); return found }
	if slices.ContainsFunc(excluded, named) {
		return api.ErrInvalidNode
	}
	if most == 0 || len(required) <= most {
		return nil
	}
	var others []string
	for i := range d.Site.Config.Nodes {
		if name := d.Site.Config.Nodes[i].Name; !named(name) {
			others = append(others, name)
		}
	}
	res.Required, res.Excluded = "", hostlist.FoldSorted(others)
	return nil
}

func (d *draft) setSwitches(text string) *api.Error {
	asked, ok := ParseSwitches(text)
	switch most := d.Site.Config.Scheduler.MaxSwitchWait; {
	case !ok:
		return Invalid("switches")
	case d.Site.Config.Topology == nil:
		d.warn("--switches has no effect, since the cluster has no topology.conf")
	case exceeds(asked.Wait, most):
		d.spec.Resources.Switches, d.spec.SwitchWait = asked.Count, most
	default:
		d.spec.Resources.Switches, d.spec.SwitchWait = asked.Count, asked.Wait
	}
	return nil
}

// setLicenses reads NAME[:COUNT],..., adding up repeats. The cluster must own enough of each.
func (d *draft) setLicenses(text string) *api.Error {
	d.spec.Licenses = nil
	if text == "" {
		return nil
	}
	if strings.Contains(text, "|") {
		return errLicense.WithDetail("A choice between licenses (|) is not supported")
	}
	var wanted []api.License
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		name, count, ok := parseLicense(item)
		named := func(license api.License) bool { return license.Name == name }
		owned := slices.IndexFunc(d.Site.Config.Licenses, named)
		if !ok || owned < 0 {
			return errLicense
		}
		pool := d.Site.Config.Licenses[owned]
		at := slices.IndexFunc(wanted, named)
		if at < 0 {
			at, wanted = len(wanted), append(wanted, api.License{Name: pool.Name})
		}
		if wanted[at].Count += count; wanted[at].Count > pool.Count {
			return errLicense
		}
	}
	d.spec.Licenses = slices.DeleteFunc(wanted, func(license api.License) bool { return license.Count == 0 })
	return nil
}

func parseLicense(text string) (name string, count int, ok bool) {
	at := strings.IndexAny(text, ":=")
	if at < 0 {
		return text, 1, true
	}
	count, ok = parseCount(text[at+1:], math.MaxInt32)
	return text[:at], count, ok
}
