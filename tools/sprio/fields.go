package sprio

import (
	"fmt"
	"math"
	"strings"

	"github.com/sluice-hpc/sluice/internal/columns"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// row is a job in one partition. The nil row is that of the weights.
type row struct {
	job *api.Job
	api.PriorityFactors
}

type factor struct {
	// letter shows it before its weight, and the capital after.
	letter       byte
	header, help string
	weight       int64
	value        func(*row) float64
}

func factors(w *api.PriorityConfig) []factor {
	return []factor{
		{'a', "AGE", "age", w.WeightAge, func(r *row) float64 { return r.Age }},
		{'b', "ASSOC", "the association's priority", w.WeightAssociation, func(r *row) float64 { return r.Association }},
		{'f', "FAIRSHARE", "fair share", w.WeightFairShare, func(r *row) float64 { return r.FairShare }},
		{'j', "JOBSIZE", "size", w.WeightJobSize, func(r *row) float64 { return r.JobSize }},
		{'p', "PARTITION", "the partition's factor", w.WeightPartition, func(r *row) float64 { return r.PartitionFactor }},
		{'q', "QOS", "the QOS's priority", w.WeightQOS, func(r *row) float64 { return r.QOS }},
	}
}

func fields(weights *api.PriorityConfig) columns.Fields[*row] {
	field := func(letter byte, header, help, ofWeights string, text func(*row) string) columns.Field[*row] {
		return columns.Named[*row](letter, "", header, help).Shows(func(r *row) string {
			if r == nil {
				return ofWeights
			}
			return text(r)
		})
	}
	priority := func(r *row) int64 { return r.Priority }
	all := columns.Fields[*row]{
		field('i', "JOBID", "the job's id", "Weights", func(r *row) string { return fmt.Sprint(r.job.JobID) }).SortsBy(func(r *row) int64 { return int64(r.job.JobID) }),
		field('r', "PARTITION", "the partition", "", func(r *row) string { return r.Partition }),
		field('u', "USER", "the user", "", func(r *row) string { return r.job.Owner.User }),
		field('o', "ACCOUNT", "the account", "", func(r *row) string { return r.job.Spec.Account }),
		field('n', "QOSNAME", "the QOS", "", func(r *row) string { return r.job.Spec.QOS }),
		field('Y', "PRIORITY", "the priority", "", func(r *row) string { return fmt.Sprint(r.Priority) }).SortsBy(priority),
		field('y', "PRIORITY", "the priority, from 0 to 1", "", func(r *row) string { return fmt.Sprintf("%.14f", float64(r.Priority)/math.MaxUint32) }).SortsBy(priority),
		field('N', "NICE", "the nice value", "", func(r *row) string { return fmt.Sprint(r.job.Spec.Nice) }).SortsBy(func(r *row) int64 { return int64(r.job.Spec.Nice) }),
		field('S', "SITE", "always 0", "1", func(*row) string { return "0" }),
		field('t', "TRES", "its part of each resource", resources(weights, nil, false), func(r *row) string { return resources(weights, r, false) }),
		field('T', "TRES", "the same, weighted", resources(weights, nil, true), func(r *row) string { return resources(weights, r, true) }),
	}
	for _, f := range factors(weights) {
		weight, rank := fmt.Sprint(f.weight), func(r *row) int64 { return int64(f.value(r) * math.MaxUint32) }
		all = append(all,
			field(f.letter, f.header, f.help, weight, func(r *row) string { return fmt.Sprintf("%.7f", f.value(r)) }).SortsBy(rank),
			field(f.letter&^' ', f.header, "the same, weighted", weight, func(r *row) string { return fmt.Sprintf("%.0f", float64(f.weight)*f.value(r)) }).SortsBy(rank))
	}
	return all
}

func resources(weights *api.PriorityConfig, r *row, weighted bool) string {
	var items []string
	for i, w := range weights.WeightTRES {
		switch {
		case r == nil:
			items = append(items, fmt.Sprintf("%s=%.0f", w.TRES, w.Each))
		case i >= len(r.TRES) || r.TRES[i] == 0:
		case weighted:
			items = append(items, fmt.Sprintf("%s=%.0f", w.TRES, w.Each*r.TRES[i]))
		default:
			items = append(items, fmt.Sprintf("%s=%.2f", w.TRES, r.TRES[i]))
		}
	}
	return strings.Join(items, ",")
}
