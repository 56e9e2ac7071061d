package slurmconf

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func priorityKeys() []key {
	weighs := func(name, what string, field func(*api.PriorityConfig) *int64) key {
		return honoured(name, "The weight of "+what, to(weight, func(t *target, v int64) { *field(&t.cfg.Priority) = v })).byDefault("0")
	}
	lasts := func(name, does string, field func(*api.PriorityConfig) *int) key {
		return honoured(name, does, to(minutes, func(t *target, v int) { *field(&t.cfg.Priority) = max(v, 0) * 60 }))
	}
	return slices.Concat(
		[]key{
			oneOf("PriorityType", []key{
				honoured("priority/basic", "Priority follows the order of submission",
					bare(func(t *target) { t.cfg.Priority.Multifactor = false })),
				honoured("priority/multifactor", "Priority is a weighted sum of factors, and ties go by the order of submission",
					bare(func(t *target) { t.cfg.Priority.Multifactor = true })),
			}).byDefault("priority/multifactor").shownBy(strings.ToLower),
			weighs("PriorityWeightAge", "the time that a job has been eligible", func(p *api.PriorityConfig) *int64 { return &p.WeightAge }),
			weighs("PriorityWeightAssoc", "an association's priority", func(p *api.PriorityConfig) *int64 { return &p.WeightAssociation }),
			weighs("PriorityWeightFairShare", "a user's fair share", func(p *api.PriorityConfig) *int64 { return &p.WeightFairShare }),
			weighs("PriorityWeightJobSize", "a job's part of the cluster", func(p *api.PriorityConfig) *int64 { return &p.WeightJobSize }),
			weighs("PriorityWeightPartition", "a partition's PriorityJobFactor", func(p *api.PriorityConfig) *int64 { return &p.WeightPartition }),
			weighs("PriorityWeightQOS", "a QOS's priority", func(p *api.PriorityConfig) *int64 { return &p.WeightQOS }),
			honoured("PriorityWeightTRES", "The weight of a job's part of each resource in its partition",
				to(tresWeights, func(t *target, v []api.Weight) { t.cfg.Priority.WeightTRES = v })),
			lasts("PriorityMaxAge", "The wait after which age adds no more", func(p *api.PriorityConfig) *int { return &p.MaxAge }).byDefault("7-00:00:00"),
			lasts("PriorityCalcPeriod", "How often fair shares are worked out", func(p *api.PriorityConfig) *int { return &p.CalcPeriod }).byDefault("00:05:00"),
			lasts("PriorityDecayHalfLife", "The time in which usage halves; with 0 it stays", func(p *api.PriorityConfig) *int { return &p.HalfLife }).byDefault("7-00:00:00"),
			honoured("PriorityFavorSmall", "Give the size factor to small jobs",
				to(yesNo, func(t *target, v bool) { t.cfg.Priority.FavorSmall = v })).byDefault("No").shownBy(showYesNo),
			openListOf("PriorityFlags", []key{
				honoured("MAX_TRES", "Bill a job for the dearest of its resources on nodes, and not for their sum",
					bare(func(t *target) { t.cfg.Priority.MaxTRES = true })),
			}, notNeeded("Fair Tree is the only algorithm", texts("FAIR_TREE")),
				unsupported("Priority follows the usual formula, with Fair Tree", texts("ACCRUE_ALWAYS CALCULATE_RUNNING DEPTH_OBLIVIOUS INCR_ONLY "+
					"MAX_TRES_GRES NO_FAIR_TREE NO_NORMAL_ALL NO_NORMAL_ASSOC NO_NORMAL_PART NO_NORMAL_QOS NO_NORMAL_TRES SMALL_RELATIVE_TO_TIME"))),
		},
		notNeeded("Fair Tree does not use it", numbers("FairShareDampeningFactor=1")),
		unsupported("There is no site factor", texts("PriorityParameters PrioritySiteFactorPlugin PrioritySiteFactorParameters")),
		unsupported("Usage decays, or is reset with sacctmgr", texts("PriorityUsageResetPeriod=NONE")),
	)
}

// tresWeights reads TRES=WEIGHT,... A weight that ends in K, M, G, T or P is for that much: of memory
// in bytes, and of anything else in units.
func tresWeights(text string) ([]api.Weight, error) {
	var weights []api.Weight
	for _, item := range splitList(text) {
		name, number, _ := strings.Cut(strings.ToLower(item), "=")
		per := 1.0
		if at := strings.LastIndexAny(number, "kmgtp"); at > 0 && at == len(number)-1 {
			number, per = number[:at], math.Pow(1024, float64(strings.IndexByte("kmgtp", number[at])+1))
			if name == "mem" {
				per /= 1 << 20
			}
		}
		each, err := strconv.ParseFloat(number, 64)
		if err != nil || name == "" || !(math.Abs(each) <= math.MaxUint32) {
			return nil, fmt.Errorf("expected TRES=WEIGHT, such as Mem=0.25G, not %.40q", item)
		}
		weights = append(weights, api.Weight{TRES: name, Each: each / per})
	}
	return weights, nil
}
