package roster

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/keyword"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// qosFlags are in the order in which Slurm lists them.
var qosFlags = []string{
	api.DenyOnLimit, "EnforceUsageThreshold", api.NoReserve, "PartitionMaxNodes", "PartitionMinNodes", api.OverPartQOS,
	api.PartitionTimeLimit, api.RequiresReservation, api.NoDecay, "UsageFactorSafe", "Relative",
}

func heeded(flag string) bool {
	return slices.Contains([]string{api.DenyOnLimit, api.NoReserve, api.OverPartQOS, api.PartitionTimeLimit, api.RequiresReservation, api.NoDecay}, flag)
}

// maxUsageFactor keeps rates of usage within whole numbers.
const maxUsageFactor = 1e6

func (p *parser) qosKeys() []setting {
	edits := &p.settings.qos
	return append([]setting{
		sets("Description", edits, lower, func(q *api.QOS, v string) {
			// That of "normal" has capitals, which loading a dump must not take away.
			if !strings.EqualFold(q.Description, v) {
				q.Description = v
			}
		}),
		sets("Priority", edits, optional, func(q *api.QOS, v *int64) { q.Priority = *cmp.Or(v, new(int64)) }),
		{names: "Preempt", signed: true, read: p.readPreempt},
		sets("PreemptMode", edits, preemptMode, func(q *api.QOS, v string) { q.PreemptMode = v }),
		sets("PreemptExemptTime", edits, duration, func(q *api.QOS, v *int) { q.PreemptExemptTime = v }),
		sets("GraceTime", edits, graceTime, func(q *api.QOS, v *int) { q.GraceTime = *cmp.Or(v, new(int)) }),
		sets("UsageFactor", edits, factor, func(q *api.QOS, v *float64) { q.UsageFactor = v }),
		{names: "Flags", signed: true, read: p.readFlags},
		p.rawUsage(),
		{names: "UsageThreshold LimitFactor", read: func(_, _ string) bool {
			p.warnings = edited(p.warnings, "+", []string{"UsageThreshold and LimitFactor are ignored"})
			return true
		}},
	}, p.limitKeys(true, func(limits []api.Limit) {
		*edits = append(*edits, func(q *api.QOS) { q.Limits = withLimits(q.Limits, limits) })
	})...)
}

func (p *parser) readPreempt(sign, list string) bool {
	names := split(strings.ToLower(list))
	p.settings.qos = append(p.settings.qos, func(q *api.QOS) { q.Preempt = slices.Sorted(slices.Values(edited(q.Preempt, sign, names))) })
	return true // A dump may name one that comes later, so the names are checked at the end.
}

func (p *parser) readFlags(sign, list string) bool {
	var flags []string
	for _, typed := range split(strings.TrimPrefix(list, "-1")) {
		i := keyword.Index(qosFlags, typed)
		if i < 0 {
			p.cause = "the flags are " + strings.Join(qosFlags, ", ")
			return false
		}
		if flags = append(flags, qosFlags[i]); !heeded(qosFlags[i]) && sign != "-" {
			p.warn("The flag " + qosFlags[i])
		}
	}
	p.settings.qos = append(p.settings.qos, func(q *api.QOS) {
		now := edited(q.Flags, sign, flags)
		q.Flags = slices.DeleteFunc(slices.Clone(qosFlags), func(flag string) bool { return !slices.Contains(now, flag) })
	})
	return true
}

func preemptMode(text string) (string, bool) {
	words := edited(split(strings.ToLower(text)), "-", []string{"cluster", "-1"})
	return strings.Join(words, ","), len(edited(words, "-", []string{"off", "cancel", "requeue", "suspend", "gang", "within"})) == 0
}

// duration reads a time as a time limit is written, and keeps its seconds.
func duration(text string) (*int, bool) {
	seconds, err := timespec.ParseSeconds(text)
	if seconds == api.Unlimited {
		return nil, true
	}
	return new(int(seconds)), err == nil && seconds <= math.MaxInt32
}

// graceTime takes a bare number as seconds.
func graceTime(text string) (*int, bool) {
	if n, err := strconv.ParseUint(text, 10, 31); err == nil {
		return new(int(n)), true
	}
	return duration(text)
}

func factor(text string) (*float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	if n == -1 {
		return nil, true
	}
	return &n, err == nil && n >= 0 && n <= maxUsageFactor
}
