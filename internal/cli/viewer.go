package cli

import (
	"slices"
	"sync"

	"github.com/sluice-hpc/sluice/internal/sysuser"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Viewer is who is looking at the cluster.
type Viewer struct {
	Admin bool
	// InGroup reports whether they belong to a group.
	InGroup func(name string) bool
}

// NewViewer describes a user of the cluster, with the groups that this machine knows. Only listings
// depend on those: the server decides who may submit.
func NewViewer(name string, config *api.Config) Viewer {
	groups := sync.OnceValue(func() []string { return sysuser.Groups(name) })
	return Viewer{
		Admin:   slices.Contains(config.Admins, name),
		InGroup: func(group string) bool { return slices.Contains(groups(), group) },
	}
}

// Sees reports whether a partition is listed for them without --all.
func (v Viewer) Sees(p *api.Partition) bool {
	return v.Admin || !p.Hidden && (len(p.AllowGroups) == 0 || slices.ContainsFunc(p.AllowGroups, v.InGroup))
}
