package placement

import (
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Request is what one job asks of one partition. It never changes, so goroutines may share it.
type Request struct {
	demand
	part       *Partition
	tmpDisk    int64
	switches   int
	constraint constraint
	// required and excluded are sorted.
	required, excluded []int
	// overLimit is set when one of the partition's limits keeps the job waiting.
	overLimit bool
	// leastRoom is the tasks that a node must take for the others to have a chance with the rest.
	leastRoom int
	// preferred is tried first, if there is one.
	preferred *Request
}

// Request prepares a job's resources for Fit and Check. Its errors are *api.Error: an unknown node,
// a bad constraint or bad generic resources.
func (p *Partition) Request(res *api.Resources) (*Request, error) {
	r := &Request{part: p, tmpDisk: res.TmpDisk, switches: max(res.Switches, 0)}
	var err error
	if r.required, err = p.site.lookUp(res.Required); err != nil {
		return nil, err
	}
	if r.excluded, err = p.site.lookUp(res.Excluded); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.required, r.excludes) {
		return nil, api.ErrInvalidNode
	}
	if r.constraint, err = parseConstraint(res.Constraint, p.site.features); err != nil {
		return nil, err
	}
	if _, err := gres.Wants(res); err != nil {
		return nil, ErrInvalidGres.WithDetail("%v", err)
	}
	if res.Prefer != "" {
		instead := *res
		instead.Constraint, instead.Prefer = res.Prefer, ""
		r.preferred, _ = p.Request(&instead) // A preference for a feature that has gone does no harm.
	}
	r.demand = p.demandOf(res, max(len(r.required), r.constraint.countedNodes()))
	r.overLimit = p.limitOn(p.demandOf(res, 0)) != ""
	r.leastRoom = max(r.tasks-(r.maxNodes-1)*(p.largest.CPUs/r.cpusPerTask), 1)
	if r.tasks == 0 {
		r.leastRoom = max(r.tasksPerNode, 1) // With no total, a count for each node is exact.
	}
	return r, nil
}

// lookUp returns the nodes of a hostlist, sorted.
func (s *Site) lookUp(list string) ([]int, error) {
	if list == "" {
		return nil, nil
	}
	names, err := hostlist.Expand(list)
	if err != nil {
		return nil, api.ErrInvalidNode
	}
	nodes := make([]int, len(names))
	for i, name := range names {
		node, ok := s.nodes[name]
		if !ok {
			return nil, api.ErrInvalidNode
		}
		nodes[i] = node
	}
	slices.Sort(nodes)
	return slices.Compact(nodes), nil
}

func (r *Request) excludes(node int) bool {
	_, found := slices.BinarySearch(r.excluded, node)
	return found
}

func (r *Request) requires(node int) bool {
	_, found := slices.BinarySearch(r.required, node)
	return found
}

// ErrInvalidGres refuses generic resources that are unknown or badly put.
var ErrInvalidGres = &api.Error{Code: api.CodeInvalidOption, Message: "Invalid generic resource (gres) specification"}

var errNodeConfig = &api.Error{Code: api.CodeNodeConfig, Message: "Requested node configuration is not available"}

// Check says why the request would not fit even if the partition were empty. A request that is over
// one of the partition's limits passes if some node is large enough, as in Slurm: it waits, for the
// reason that Blocks gives.
func (r *Request) Check() *api.Error {
	s := search{Request: r, runs: r.part.groups, free: r.part.site.Capacity, anyWillDo: true}
	if !r.overLimit {
		if _, ok := s.choose(nil); ok {
			return nil
		}
	}
	shapes := r.part.groups
	for _, need := range r.nodeNeeds() {
		shapes = slices.DeleteFunc(slices.Clone(shapes), func(g run) bool { return !need.metBy(g.shape) })
		if len(shapes) == 0 && len(r.part.groups) > 0 {
			return errNodeConfig.WithDetail("%s can not be satisfied", need.name)
		}
	}
	if r.overLimit && (len(r.wants) == 0 || slices.ContainsFunc(shapes, func(g run) bool { return r.hasGres(g.shape) })) {
		return nil
	}
	return errNodeConfig
}

func (r *Request) hasGres(sh *shape) bool {
	room, _ := r.gresRoom(sh, sh.capacity, sh.capacity.CPUs, sh.capacity.CPUs)
	return room > 0
}

// A nodeNeed is something that each of a job's nodes must have, and that Slurm names when none has.
type nodeNeed struct {
	name  string
	metBy func(*shape) bool
}

func (r *Request) nodeNeeds() []nodeNeed {
	return []nodeNeed{
		{"CPU count per node", func(sh *shape) bool { return sh.capacity.CPUs >= r.minCPUs }},
		{"Memory specification", func(sh *shape) bool {
			return !r.part.site.Config.Select.Memory || sh.capacity.Mem >= max(r.memPerNode, r.memPerCPU)
		}},
		{"Temporary disk specification", func(sh *shape) bool { return sh.tmpDisk >= r.tmpDisk }},
	}
}
