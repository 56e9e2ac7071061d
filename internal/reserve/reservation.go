package reserve

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Reservation is one with its nodes looked up. It never changes, so goroutines may share it.
type Reservation struct {
	api.Reservation
	// Holdings has a share for each of its nodes that the site still has, whole ones too.
	Holdings []api.Share

	site *placement.Site
	held map[int]placement.Held
}

// New looks up a reservation's nodes.
func New(site *placement.Site, record api.Reservation) *Reservation {
	r := &Reservation{Reservation: record, site: site, held: map[int]placement.Held{}}
	shares := record.Shares
	if r.Whole() {
		names, _ := hostlist.Expand(record.Nodes) // Define has made it.
		for _, name := range names {
			shares = append(shares, api.Share{Node: name})
		}
	}
	for _, share := range shares {
		if node, known := site.NodeIndex(share.Node); known {
			if r.Whole() {
				share.CPUs = site.Capacity(node).CPUs
			}
			r.Holdings, r.held[node] = append(r.Holdings, share), site.Held(node, &share)
		}
	}
	return r
}

// Whole reports whether it holds its nodes whole.
func (r *Reservation) Whole() bool { return len(r.Shares) == 0 }

// Covers reports whether it holds any of a node.
func (r *Reservation) Covers(node int) bool {
	_, covers := r.held[node]
	return covers
}

// Inside cuts what is free of a node to what the reservation's jobs may have, when they already hold some.
// Memory is not reserved, and neither are generic resources unless it names some.
func (r *Reservation) Inside(node int, free placement.Free, used placement.Held) placement.Free {
	held, covers := r.held[node]
	switch {
	case r.Nodes == "", covers && r.Whole():
		return free
	case !covers:
		return placement.Free{}
	}
	capacity := r.site.Capacity(node)
	rest := api.Share{CPUs: capacity.CPUs - held.CPUs}
	if len(held.Gres) > 0 {
		rest.Gres = unreserved(r.site.Inventory(node), held.Gres)
	}
	return free.Min(capacity.Less(r.site.Held(node, &rest)).Less(used))
}

// unreserved lists the other devices of the kinds that are reserved.
func unreserved(inventory *gres.Inventory, reserved gres.Use) []api.Grant {
	own := inventory.Held(reserved)
	return slices.DeleteFunc(inventory.Held(inventory.UseOf(&api.Share{Gres: inventory.All()}).Plus(reserved, -1)), func(g api.Grant) bool {
		return !slices.ContainsFunc(own, func(o api.Grant) bool { return o.Name == g.Name })
	})
}

// Outside cuts what is free of a node to what others may have, when the reservation's jobs hold some.
func (r *Reservation) Outside(node int, free placement.Free, used placement.Held) placement.Free {
	held, covers := r.held[node]
	switch {
	case !covers:
		return free
	case r.Whole():
		return placement.Free{}
	}
	left := free.Less(held.Plus(used, -1)).Min(free)
	left.CPUs = max(left.CPUs, 0)
	return left
}

// Yields reports whether it lets the jobs of another reservation use what both hold.
func (r *Reservation) Yields(to *api.Reservation) bool {
	return to.Has(api.Maint) || !r.Has(api.Maint) && (r.Has(api.Overlap) || to.Has(api.Overlap))
}

// License is how many of a licence it holds.
func (r *Reservation) License(name string) int {
	for _, license := range r.Licenses {
		if license.Name == name {
			return license.Count
		}
	}
	return 0
}

// Admits reports whether a user may use it. accounts are the job's and those above it.
func (r *Reservation) Admits(user string, groups, accounts []string) bool {
	return admits(r.Users, []string{user}) && admits(r.Groups, groups) && admits(r.Accounts, accounts)
}

func admits(list, names []string) bool {
	denies := len(list) == 0 || strings.HasPrefix(list[0], "-")
	return denies != slices.ContainsFunc(list, func(item string) bool { return slices.Contains(names, strings.TrimPrefix(item, "-")) })
}

// View describes it as of a moment.
func (r *Reservation) View(now int64) api.Reservation {
	view := r.Reservation
	if p, found := Next(&view, now); found {
		view.StartTime, view.EndTime = p.Start, p.End
	}
	for _, share := range r.Holdings {
		node, _ := r.site.NodeIndex(share.Node)
		view.CPUs, view.Cores = view.CPUs+share.CPUs, view.Cores+share.CPUs/threadsOf(&r.site.Config.Nodes[node])
	}
	return view
}

// threadsOf is the CPUs in a core.
func threadsOf(node *api.NodeConfig) int {
	return max(node.CPUs/max(node.Sockets*node.CoresPerSocket, 1), 1)
}

// Find returns the reservation of that name, or nil.
func Find(all []*Reservation, name string) *Reservation {
	if i := slices.IndexFunc(all, func(r *Reservation) bool { return r.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}
