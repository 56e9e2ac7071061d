package policy

import (
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Factors are the parts of a job's priority, each from 0 to 1 before its weight.
type Factors struct {
	Age, Association, FairShare, JobSize, Partition, QOS float64
	// TRES has one for each of the configuration's WeightTRES.
	TRES []float64
}

// Factors are those of a job that has been eligible for age seconds.
func (m *Member) Factors(spec *api.JobSpec, partition *placement.Partition, age int64) Factors {
	l := m.ledger
	weights := &l.site.Config.Priority
	f := Factors{Association: m.associationFactor, FairShare: m.FairShare(), QOS: m.qosFactor}
	if weights.MaxAge > 0 {
		f.Age = min(ratio(max(age, 0), int64(weights.MaxAge)), 1)
	}
	if weights.WeightPartition > 0 {
		highest := 1
		for _, other := range l.site.Partitions {
			highest = max(highest, other.PriorityJobFactor)
		}
		f.Partition = ratio(int64(partition.PriorityJobFactor), int64(highest))
	}
	if weights.WeightJobSize == 0 && len(weights.WeightTRES) == 0 {
		return f
	}
	wanted, cluster := m.Demand(partition.Least(&spec.Resources), spec).TRES, l.totals[""]
	if f.JobSize = min((ratio(wanted[tres.Node], cluster[tres.Node])+ratio(wanted[tres.CPU], cluster[tres.CPU]))/2, 1); weights.FavorSmall {
		f.JobSize = 1 - f.JobSize + (ratio(1, cluster[tres.Node])+ratio(1, cluster[tres.CPU]))/2
	}
	f.TRES = make([]float64, len(weights.WeightTRES))
	for i, weight := range weights.WeightTRES {
		if index, known := l.Catalog.Index(weight.TRES); known {
			f.TRES[i] = min(ratio(wanted.At(index), l.totals[partition.Name].At(index)), 1)
		}
	}
	return f
}

// FairShare is the member's factor as of the last ranking.
func (m *Member) FairShare() float64 {
	if m.Association == nil {
		return 0
	}
	return m.Association.FairShare
}

// Steady is the weighted sum of the factors that time does not change: all but age and fair share.
func (f *Factors) Steady(weights *api.PriorityConfig) float64 {
	sum := Weigh(weights.WeightAssociation, f.Association) + Weigh(weights.WeightJobSize, f.JobSize) +
		Weigh(weights.WeightPartition, f.Partition) + Weigh(weights.WeightQOS, f.QOS)
	for i, factor := range f.TRES {
		sum += float64(weights.WeightTRES[i].Each * factor)
	}
	return sum
}

// Sum is the weighted sum of all factors.
func (f *Factors) Sum(weights *api.PriorityConfig) float64 {
	return f.Steady(weights) + Weigh(weights.WeightAge, f.Age) + Weigh(weights.WeightFairShare, f.FairShare)
}

// Weigh multiplies in a way that rounds alike on every machine.
func Weigh(weight int64, factor float64) float64 { return float64(float64(weight) * factor) }
