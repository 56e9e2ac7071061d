package describe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Total adds up the nodes of a partition, or with no name all of them.
func Total(cluster *api.ClusterReply, partition string) (total TRES) {
	for i := range cluster.Nodes {
		if node := &cluster.Nodes[i]; partition == "" || slices.Contains(node.Partitions, partition) {
			total.Nodes++
			total.CPUs += node.Config.CPUs
			total.Mem += node.Config.RealMemory
			total.Gres = append(total.Gres, gres.Tracked(NodeGres(node), cluster.Config.TrackedGres)...)
		}
	}
	return total
}

// BillingWeights writes a partition's as slurm.conf does.
func BillingWeights(p *api.Partition) string {
	var weights []string
	for _, weight := range p.BillingWeights {
		if weight.TRES == "mem" {
			weights = append(weights, fmt.Sprintf("mem=%gG", weight.Each*1024))
		} else {
			weights = append(weights, fmt.Sprintf("%s=%g", weight.TRES, weight.Each))
		}
	}
	return strings.Join(weights, ",")
}

// LicenseUse is how one kind of licence stands.
type LicenseUse struct {
	Name                  string
	Total, Used, Reserved int
}

// Free is how many no job holds.
func (l LicenseUse) Free() int { return max(l.Total-l.Used, 0) }

// LicenseUses lists the cluster's by name. The reply must have the reservations.
func LicenseUses(cluster *api.ClusterReply) (uses []LicenseUse) {
	used, reserved := map[string]int{}, map[string]int{}
	for _, license := range cluster.LicensesUsed {
		used[license.Name] = license.Count
	}
	for _, r := range cluster.Reservations {
		for _, license := range r.Licenses {
			if r.StartTime <= cluster.Time {
				reserved[license.Name] += license.Count
			}
		}
	}
	for _, license := range cluster.Config.Licenses {
		uses = append(uses, LicenseUse{license.Name, license.Count, used[license.Name], reserved[license.Name]})
	}
	slices.SortFunc(uses, func(a, b LicenseUse) int { return strings.Compare(a.Name, b.Name) })
	return uses
}

// ReservedTRES is what a reservation holds, as "cpu=8,license/matlab=1".
func ReservedTRES(r *api.Reservation) string {
	var counted []string
	if r.CPUs > 0 {
		counted = append(counted, fmt.Sprint("cpu=", r.CPUs))
	}
	var grants []api.Grant
	for _, share := range r.Shares {
		grants = append(grants, share.Gres...)
	}
	counted = append(counted, GresTRES(gres.Sum(nil, grants))...)
	for _, license := range r.Licenses {
		counted = append(counted, fmt.Sprintf("license/%s=%d", license.Name, license.Count))
	}
	return strings.Join(counted, ",")
}

// Ratio is 0 while there is nothing to divide by.
func Ratio(total, count int64) int64 {
	if count <= 0 {
		return 0
	}
	return total / count
}
