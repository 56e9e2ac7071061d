// Package tres counts trackable resources under Slurm's names: cpu, mem, node, billing, gres/NAME,
// gres/NAME:TYPE and license/NAME.
package tres

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// The places in a Vector of the resources that every cluster has.
const (
	CPU = iota
	Mem
	Node
	Billing
)

// The beginnings of the other names.
const (
	GresPrefix    = "gres/"
	LicensePrefix = "license/"
)

// Vector has a count for each name in a Catalog. Those past its end are 0.
type Vector []int64

// At is one count.
func (v Vector) At(i int) int64 {
	if i < len(v) {
		return v[i]
	}
	return 0
}

// Add adds factor times other.
func (v *Vector) Add(other Vector, factor int64) {
	v.reach(len(other))
	for i, count := range other {
		(*v)[i] += factor * count
	}
}

// Equal reports whether both have the same counts.
func (v Vector) Equal(other Vector) bool {
	short := min(len(v), len(other))
	nonZero := func(count int64) bool { return count != 0 }
	return slices.Equal(v[:short], other[:short]) && !slices.ContainsFunc(v[short:], nonZero) && !slices.ContainsFunc(other[short:], nonZero)
}

func (v *Vector) reach(length int) {
	if more := length - len(*v); more > 0 {
		*v = append(*v, make(Vector, more)...)
	}
}

// Catalog numbers the resources that a cluster has. It never changes.
type Catalog struct {
	// Names are in lower case.
	Names   []string
	index   map[string]int
	billing map[string][]weight // by partition
	config  *api.Config
}

type weight struct {
	index int
	each  float64
}

// NewCatalog lists all that a site's nodes and licences offer.
func NewCatalog(site *placement.Site) *Catalog {
	c := &Catalog{index: map[string]int{}, billing: map[string][]weight{}, config: site.Config}
	c.add("cpu", "mem", "node", "billing")
	seen := map[*gres.Inventory]bool{}
	for node := range site.Config.Nodes {
		if inventory := site.Inventory(node); !seen[inventory] {
			seen[inventory] = true
			for _, slot := range inventory.All() {
				c.add(GresNames(slot.Name, slot.Type)...)
			}
		}
	}
	for _, license := range site.Config.Licenses {
		c.add(LicensePrefix + strings.ToLower(license.Name))
	}
	for _, partition := range site.Partitions {
		for _, w := range partition.BillingWeights {
			if i, known := c.Index(w.TRES); known {
				c.billing[partition.Name] = append(c.billing[partition.Name], weight{i, w.Each})
			}
		}
	}
	return c
}

func (c *Catalog) add(names ...string) {
	for _, name := range names {
		if _, known := c.index[name]; !known {
			c.index[name] = len(c.Names)
			c.Names = append(c.Names, name)
		}
	}
}

// GresNames are the names under which a generic resource counts.
func GresNames(name, kind string) []string {
	if kind == "" {
		return []string{GresPrefix + name}
	}
	return []string{GresPrefix + name, GresPrefix + name + ":" + strings.ToLower(kind)}
}

// Cluster is the name of the cluster.
func (c *Catalog) Cluster() string { return c.config.ClusterName }

// Index is a name's place in a Vector.
func (c *Catalog) Index(name string) (int, bool) {
	i, known := c.index[strings.ToLower(name)]
	return i, known
}

// Count is what an allocation in a partition comes to.
func (c *Catalog) Count(size placement.Size, licenses []api.License, partition string) Vector {
	v := Vector{CPU: int64(size.CPUs), Mem: size.Mem, Node: int64(size.Nodes), Billing: int64(size.CPUs)}
	count := func(name string, amount int64) {
		if i, known := c.Index(name); known {
			v.reach(i + 1)
			v[i] += amount
		}
	}
	for _, amount := range size.Gres {
		for _, name := range GresNames(amount.Name, amount.Type) {
			count(name, amount.Count)
		}
	}
	for _, license := range licenses {
		count(LicensePrefix+license.Name, int64(license.Count))
	}
	if weights := c.billing[partition]; len(weights) > 0 {
		v[Billing] = c.bill(v, weights)
	}
	return v
}

// bill adds up the weighted counts. With MAX_TRES only the dearest of those on nodes counts.
func (c *Catalog) bill(v Vector, weights []weight) int64 {
	var sum, dearest float64
	for _, w := range weights {
		cost := float64(w.each * float64(v.At(w.index))) // The conversion forbids a fused add, which rounds otherwise.
		if c.config.Priority.MaxTRES && !strings.HasPrefix(c.Names[w.index], LicensePrefix) {
			dearest = max(dearest, cost)
		} else {
			sum += cost
		}
	}
	return int64(min(sum+dearest, 1<<53))
}

// Total is all that some nodes have, with all licences.
func (c *Catalog) Total(site *placement.Site, nodes []int) Vector {
	shares := make([]api.Share, len(nodes))
	for i, node := range nodes {
		capacity := site.Capacity(node)
		shares[i] = api.Share{CPUs: capacity.CPUs, Mem: capacity.Mem, Gres: site.Inventory(node).All()}
	}
	return c.Count(placement.SizeOf(shares), site.Config.Licenses, "")
}

// Weighs reports whether a partition has billing weights.
func (c *Catalog) Weighs(partition string) bool { return len(c.billing[partition]) > 0 }

// Tracked lists the names that people are shown. Limits work on the others too.
func (c *Catalog) Tracked() []string {
	names := slices.DeleteFunc(slices.Clone(c.Names), func(name string) bool {
		untracked := func(prefix string, tracked []string) bool {
			label, found := strings.CutPrefix(name, prefix)
			return found && len(tracked) > 0 && !slices.Contains(tracked, label)
		}
		return name != GresPrefix+api.GPU && untracked(GresPrefix, c.config.TrackedGres) || untracked(LicensePrefix, c.config.TrackedLicenses)
	})
	slices.Sort(names[Billing+1:])
	return names
}

// firstSiteID is the number that Slurm gives the first resource that a site adds.
const firstSiteID = 1001

// ID is Slurm's number for a name among those that are tracked, or 0.
func ID(name string, tracked []string) int {
	if i := slices.Index(tracked, name); i > Billing {
		return firstSiteID + i - Billing - 1
	}
	return slices.Index([]string{"cpu", "mem", "energy", "node", "billing", "fs/disk"}, name) + 1
}
