package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// reasonFor is Slurm's name for a limit of this kind, which is regular but for a few spellings.
func (k *limitKind) reasonFor(resource string, ofQOS bool) string {
	name, word := k.reason, "GRES"
	switch {
	case resource == "cpu":
		name, word = cmp.Or(k.cpuReason, name), "Cpu"
	case resource == "node":
		name, word = cmp.Or(k.nodeReason, name), "Node"
	case resource == "mem" && k.name == api.GrpTRES:
		word = "MemLimit"
	case resource == "mem" && !ofQOS:
		word = "Mem"
	case resource == "mem":
		word = "Memory"
	case resource == "billing":
		word = "Billing"
	case strings.HasPrefix(resource, tres.LicensePrefix):
		word = "License"
	}
	if !ofQOS {
		return "Assoc" + strings.Replace(name, "*", word, 1)
	}
	name = strings.Replace(cmp.Or(k.qosReason, name), "*", word, 1)
	if k.per == perAccount {
		return name
	}
	return "QOS" + name
}

// LimitReasons lists the reasons of the jobs that limits keep waiting.
func LimitReasons() (reasons []string) {
	for i := range limitKinds {
		kind := &limitKinds[i]
		if kind.measure.stage() == onSubmit {
			continue // Such a limit refuses a job.
		}
		for _, resource := range []string{"cpu", "mem", "node", "billing", "gres/gpu", tres.LicensePrefix} {
			if reasons = append(reasons, kind.reasonFor(resource, true)); !kind.qosOnly {
				reasons = append(reasons, kind.reasonFor(resource, false))
			}
		}
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}
