package slurmconf

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/version"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// settings lists the cluster-wide keys for "scontrol show config": as the file gives them, or
// else their defaults.
func settings(cfg *api.Config, given map[string]string) []api.Setting {
	shown := []api.Setting{
		memorySetting("DefMemPer", cfg.Memory.DefPerCPU, cfg.Memory.DefPerNode),
		memorySetting("MaxMemPer", cfg.Memory.MaxPerCPU, cfg.Memory.MaxPerNode),
		{Key: "SLURM_VERSION", Value: version.Slurm},
	}
	for _, k := range clusterKeys().keys {
		if k.unlisted || strings.HasSuffix(k.name, "MemPerCPU") || strings.HasSuffix(k.name, "MemPerNode") {
			continue
		}
		value := cmp.Or(given[k.name], k.def)
		switch {
		case k.name == "SelectTypeParameters" && cfg.Select.Unit == "node" && given[k.name] == "":
			value = "NONE"
		case value == "":
			value = "(null)"
		case k.show != nil:
			value = k.show(value)
		}
		shown = withSetting(shown, k.name, value)
	}
	return shown
}

// memorySetting shows only the one of a pair that is in force, as Slurm does.
func memorySetting(prefix string, perCPU, perNode int64) api.Setting {
	switch {
	case perCPU > 0:
		return api.Setting{Key: prefix + "CPU", Value: strconv.FormatInt(perCPU, 10)}
	case perNode > 0:
		return api.Setting{Key: prefix + "Node", Value: strconv.FormatInt(perNode, 10)}
	default:
		return api.Setting{Key: prefix + "Node", Value: "UNLIMITED"}
	}
}

// withSetting adds a setting in its alphabetical place.
func withSetting(all []api.Setting, key, value string) []api.Setting {
	i, _ := slices.BinarySearchFunc(all, strings.ToUpper(key), func(s api.Setting, upper string) int {
		return strings.Compare(strings.ToUpper(s.Key), upper)
	})
	return slices.Insert(all, i, api.Setting{Key: key, Value: value})
}

func setting(cfg *api.Config, key string) string {
	if i := slices.IndexFunc(cfg.Settings, func(s api.Setting) bool { return s.Key == key }); i >= 0 {
		return cfg.Settings[i].Value
	}
	return ""
}

// The functions below get only values that have been read without error.

func showUnit(unit string) func(string) string {
	return func(value string) string {
		if n, _ := limit(value); n != api.Unlimited {
			return strconv.Itoa(n) + " " + unit
		}
		return "UNLIMITED"
	}
}

func showYesNo(value string) string {
	if on, _ := yesNo(value); on {
		return "Yes"
	}
	return "No"
}

func showEnforcement(value string) string {
	shown, _ := enforcement(value)
	return shown
}
