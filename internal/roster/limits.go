package roster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Unit is what a limit's value is written as.
type Unit int

// The units.
const (
	Count Unit = iota
	// TRESList is "cpu=4,mem=2G".
	TRESList
	// Minutes is a time limit.
	Minutes
)

// LimitKey is one of sacctmgr's names for a limit.
type LimitKey struct {
	// Names starts with the column's title. It is separated by spaces.
	Names string
	Limit api.LimitName
	Unit  Unit
	// TRES is set for an old name that stands for one resource.
	TRES string
	// Width is the column's.
	Width int
	// Inert says that the limit is kept and shown, and has no effect.
	Inert bool
}

// LimitKeys lists those of an association, or of a QOS. Where a typed name starts several, the first is meant.
func LimitKeys(ofQOS bool) []LimitKey {
	keys := []LimitKey{
		{Names: "GrpJobs", Limit: api.GrpJobs, Width: 7},
		{Names: "GrpSubmit GrpSubmitJobs", Limit: api.GrpSubmitJobs, Width: 9},
		{Names: "GrpTRES", Limit: api.GrpTRES, Unit: TRESList, Width: 13},
		{Names: "GrpTRESMins", Limit: api.GrpTRESMins, Unit: TRESList, Width: 13},
		{Names: "GrpTRESRunMins", Limit: api.GrpTRESRunMins, Unit: TRESList, Width: 13},
		{Names: "GrpWall", Limit: api.GrpWall, Unit: Minutes, Width: 11},
		{Names: "MaxJobs", Limit: api.MaxJobs, Width: 7},
		{Names: "MaxSubmit MaxSubmitJobs", Limit: api.MaxSubmitJobs, Width: 9},
		{Names: "MaxTRES MaxTRESPerJob", Limit: api.MaxTRES, Unit: TRESList, Width: 13},
		{Names: "MaxTRESMins MaxTRESMinsPerJob", Limit: api.MaxTRESMins, Unit: TRESList, Width: 13},
		{Names: "MaxTRESPerNode", Limit: api.MaxTRESPerNode, Unit: TRESList, Width: 14},
		{Names: "MaxWall MaxWallDurationPerJob", Limit: api.MaxWall, Unit: Minutes, Width: 11},

		{Names: "GrpCPUs", Limit: api.GrpTRES, TRES: "cpu", Width: 8},
		{Names: "GrpNodes", Limit: api.GrpTRES, TRES: "node", Width: 8},
		{Names: "GrpMem GrpMemory", Limit: api.GrpTRES, TRES: "mem", Width: 7},
		{Names: "GrpCPUMins", Limit: api.GrpTRESMins, TRES: "cpu", Width: 11},
		{Names: "GrpCPURunMins", Limit: api.GrpTRESRunMins, TRES: "cpu", Width: 13},
		{Names: "MaxCPUs MaxCPUsPerJob", Limit: api.MaxTRES, TRES: "cpu", Width: 8},
		{Names: "MaxNodes MaxNodesPerJob", Limit: api.MaxTRES, TRES: "node", Width: 8},
		{Names: "MaxCPUMins MaxCPUMinsPerJob", Limit: api.MaxTRESMins, TRES: "cpu", Width: 11},

		{Names: "GrpJobsAccrue", Limit: "GrpJobsAccrue", Width: 13, Inert: true},
		{Names: "MaxJobsAccrue", Limit: "MaxJobsAccrue", Width: 13, Inert: true},
		{Names: "MinPrioThres MinPrioThreshold", Limit: "MinPrioThreshold", Width: 12, Inert: true},
	}
	if !ofQOS {
		return keys
	}
	return append(keys, []LimitKey{
		{Names: "MaxJobsPU MaxJobsPerUser", Limit: api.MaxJobs, Width: 9},
		{Names: "MaxJobsPA MaxJobsPerAccount", Limit: api.MaxJobsPerAccount, Width: 9},
		{Names: "MaxSubmitPU MaxSubmitJobsPerUser MaxSubmitJobsPU", Limit: api.MaxSubmitJobs, Width: 11},
		{Names: "MaxSubmitPA MaxSubmitJobsPerAccount MaxSubmitJobsPA", Limit: api.MaxSubmitJobsPerAccount, Width: 11},
		{Names: "MaxTRESPU MaxTRESPerUser", Limit: api.MaxTRESPerUser, Unit: TRESList, Width: 13},
		{Names: "MaxTRESPA MaxTRESPerAccount", Limit: api.MaxTRESPerAccount, Unit: TRESList, Width: 13},
		{Names: "MaxTRESRunMinsPU MaxTRESRunMinsPerUser", Limit: api.MaxTRESRunMinsPerUser, Unit: TRESList, Width: 16},
		{Names: "MaxTRESRunMinsPA MaxTRESRunMinsPerAccount", Limit: api.MaxTRESRunMinsPerAccount, Unit: TRESList, Width: 16},
		{Names: "MinTRES MinTRESPerJob", Limit: api.MinTRES, Unit: TRESList, Width: 13},
		{Names: "MaxCPUsPU MaxCPUsPerUser", Limit: api.MaxTRESPerUser, TRES: "cpu", Width: 9},
		{Names: "MaxNodesPU MaxNodesPerUser", Limit: api.MaxTRESPerUser, TRES: "node", Width: 10},
		{Names: "MinCPUs MinCPUsPerJob", Limit: api.MinTRES, TRES: "cpu", Width: 8},
		{Names: "MaxJobsAccruePU MaxJobsAccruePerUser", Limit: "MaxJobsAccrue", Width: 15, Inert: true},
		{Names: "MaxJobsAccruePA MaxJobsAccruePerAccount", Limit: "MaxJobsAccruePerAccount", Width: 15, Inert: true},
	}...)
}

// Format writes the key's part of some limits. With plain, sizes and times are bare numbers, as in a dump.
func (k *LimitKey) Format(limits []api.Limit, plain bool) string {
	var items []string
	for _, limit := range limits {
		value := strconv.FormatInt(limit.Value, 10)
		switch {
		case limit.Name != k.Limit || k.TRES != "" && limit.TRES != k.TRES:
			continue
		case plain:
		case k.Unit == Minutes:
			value = timespec.Long(limit.Value * 60)
		case k.Unit == TRESList && limit.TRES == "mem" && limit.Value > 0:
			value = memsize.Format(limit.Value)
		}
		if k.Unit == TRESList {
			value = limit.TRES + "=" + value
		}
		items = append(items, value)
	}
	slices.Sort(items)
	return strings.Join(items, ",")
}

// parse returns limits to set. A negative value clears one.
func (k *LimitKey) parse(text string) (limits []api.Limit, ok bool) {
	switch k.Unit {
	case Minutes:
		minutes, err := timespec.ParseLimit(text)
		return []api.Limit{{Name: k.Limit, Value: int64(minutes)}}, err == nil
	case Count:
		value, ok := amount(k.TRES, text)
		return []api.Limit{{Name: k.Limit, TRES: k.TRES, Value: value}}, ok
	}
	if text == "-1" {
		return []api.Limit{{Name: k.Limit, Value: -1}}, true
	}
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		name, number, _ := strings.Cut(strings.TrimSpace(item), "=")
		value, ok := amount(name, number)
		if !ok || name == "" {
			return nil, false
		}
		limits = append(limits, api.Limit{Name: k.Limit, TRES: name, Value: value})
	}
	return limits, true
}

// maxAmount keeps sums of limits from overflowing.
const maxAmount = 1 << 53

// amount reads a number, in which K, M, G and T are powers of 1024. Memory without one is in MiB.
func amount(tres, text string) (int64, bool) {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil && tres == "mem" {
		value, err = memsize.Parse(text)
	} else if err != nil {
		value, err = gres.ParseCount(text)
	}
	return value, err == nil && value >= -1 && value <= maxAmount
}

// withLimits returns old with some limits set or cleared. A change that names no TRES stands for all.
func withLimits(old, changes []api.Limit) []api.Limit {
	limits := slices.Clone(old)
	for _, change := range changes {
		replaced := func(l api.Limit) bool { return l.Name == change.Name && (l.TRES == change.TRES || change.TRES == "") }
		if limits = slices.DeleteFunc(limits, replaced); change.Value >= 0 {
			limits = append(limits, change)
		}
	}
	slices.SortFunc(limits, func(a, b api.Limit) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.TRES, b.TRES)) })
	return limits
}
