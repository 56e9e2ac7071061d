package cli

import (
	"os/user"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Viewer is who is looking at the cluster.
type Viewer struct {
	Admin bool
	// InGroup reports whether they belong to a group.
	InGroup func(name string) bool
}

// NewViewer describes a user of the cluster.
func NewViewer(name string, config *api.Config) Viewer {
	return Viewer{
		Admin:   slices.Contains(config.Admins, name),
		InGroup: func(group string) bool { return inGroup(name, group) },
	}
}

// Sees reports whether a partition is listed for them without --all.
func (v Viewer) Sees(p *api.Partition) bool {
	return v.Admin || !p.Hidden && (len(p.AllowGroups) == 0 || slices.ContainsFunc(p.AllowGroups, v.InGroup))
}

// inGroup asks this machine's user database. Only the listing depends on it: the server decides
// who may submit.
func inGroup(userName, groupName string) bool {
	member, err := user.Lookup(userName)
	if err != nil {
		return false
	}
	group, err := user.LookupGroup(groupName)
	if err != nil {
		return false
	}
	ids, err := member.GroupIds()
	return err == nil && slices.Contains(ids, group.Gid)
}
