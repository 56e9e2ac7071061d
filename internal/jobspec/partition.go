package jobspec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// The values of EnforcePartLimits that refuse jobs.
const (
	enforceAll = "ALL"
	enforceAny = "ANY"
)

// setPartitions keeps those of the listed partitions that take the job. The account and the QOS
// must be set.
func (d *draft) setPartitions(list string) *api.Error {
	if list == "" {
		part := d.Site.Default()
		if part == nil {
			return errNoPartition
		}
		list = part.Name
	}
	var names []string
	var firstRefusal *api.Error
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		part := d.Site.Partition(name)
		if part == nil {
			return api.ErrInvalidPartition.WithDetail("invalid partition specified: %s", clip(name))
		}
		if part = d.openPartition(part); part == nil {
			firstRefusal = cmp.Or(firstRefusal, errPartitionShut)
			continue
		}
		refusal := d.checkAccess(part)
		switch {
		case refusal != nil && d.Site.Config.EnforcePartLimits == enforceAll:
			return refusal
		case refusal != nil:
			firstRefusal = cmp.Or(firstRefusal, refusal)
		case !slices.Contains(names, part.Name):
			names = append(names, part.Name)
		}
	}
	if len(names) == 0 {
		return cmp.Or(firstRefusal, api.ErrInvalidPartition)
	}
	d.spec.Partitions = names
	return nil
}

// firstPartition supplies a new job's defaults.
func (d *draft) firstPartition() *api.Partition {
	return &d.Site.Partition(d.spec.Partitions[0]).Partition
}

// openPartition follows Alternate to a partition that takes jobs, or returns nil.
func (d *draft) openPartition(part *placement.Partition) *placement.Partition {
	for range d.Site.Partitions { // Alternates may form a loop.
		if part == nil || part.State == api.PartitionUp || part.State == api.PartitionDown {
			return part
		}
		part = d.Site.Partition(part.Alternate)
	}
	return nil
}

func (d *draft) checkAccess(part *placement.Partition) *api.Error {
	inGroup := func(group string) bool { return group == d.who.Group || slices.Contains(d.who.Groups, group) }
	switch {
	case part.DisableRootJobs && d.who.UID == 0:
		return errRootJob
	case part.RootOnly && !d.who.Admin:
		return api.ErrAccessDenied
	case len(part.AllowGroups) > 0 && !d.who.Admin && !slices.ContainsFunc(part.AllowGroups, inGroup):
		return errGroup
	}
	return d.checkAssociation(part)
}

func (d *draft) enforcesLimits() bool {
	return d.Site.Config.EnforcePartLimits == enforceAll || d.Site.Config.EnforcePartLimits == enforceAny
}

// checkPartitions refuses a job that none of its partitions would take, or with
// EnforcePartLimits=ALL, one that any of them would not.
func (d *draft) checkPartitions(check func(*placement.Partition) *api.Error) *api.Error {
	needAll := d.Site.Config.EnforcePartLimits == enforceAll
	var firstRefusal *api.Error
	for _, name := range d.spec.Partitions {
		refusal := api.ErrInvalidPartition
		if part := d.Site.Partition(name); part != nil {
			refusal = check(part)
		}
		if (refusal != nil) == needAll {
			return refusal
		}
		firstRefusal = cmp.Or(firstRefusal, refusal)
	}
	return firstRefusal
}

// checkLimits applies a partition's limits, where the cluster enforces them at submission.
// Elsewhere the job waits, since an administrator may raise them.
func (d *draft) checkLimits(part *placement.Partition) *api.Error {
	if !d.enforcesLimits() {
		return nil
	}
	if exceeds(d.spec.TimeLimit, part.MaxTime) && !d.spec.OverMaxTime {
		return errTimeLimit
	}
	// A partition that is down hides every other reason, so ask one that is up.
	open := *part
	open.State = api.PartitionUp
	switch open.Blocks(&d.spec) {
	case "":
		return nil
	case "MaxMemPerLimit":
		return errMemoryLimit
	case "PartitionNodeLimit":
		return errNodeCount
	default:
		return errTooManyCPUs
	}
}

// checkNodes refuses a job that the partition's nodes could never hold. One that only needs more
// of them than there are is left to checkLimits.
func (d *draft) checkNodes(part *placement.Partition) *api.Error {
	request, err := part.Request(&d.spec.Resources)
	if err != nil {
		return ErrNodeConfig.WithDetail("%v", err)
	}
	if refusal := request.Check(); refusal != nil {
		return refusal
	}
	if r := reserve.Find(d.Reservations, d.spec.Reservation); r != nil && part.Blocks(&d.spec) == "" {
		if _, fits := request.Fit(func(node int) placement.Free { return r.Inside(node, d.Site.Capacity(node), placement.Held{}) }); !fits {
			return ErrNodeConfig
		}
	}
	return nil
}

// exceeds compares two time limits, either of which may be api.Unlimited.
func exceeds(minutes, limit int) bool {
	return limit != api.Unlimited && (minutes == api.Unlimited || minutes > limit)
}
