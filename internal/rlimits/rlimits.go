// Package rlimits carries a caller's soft resource limits to a job. As in Slurm they travel in its
// environment, as SLURM_RLIMIT_STACK=8388608.
package rlimits

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/internal/settings"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	prefix = "SLURM_RLIMIT_"
	// chosenMark comes before the value of a limit that --propagate asked for.
	chosenMark = "U"
)

// Limit is a soft limit.
type Limit struct {
	Name     string
	Resource int
	Soft     uint64
}

var known = []Limit{
	{Name: "AS", Resource: unix.RLIMIT_AS}, {Name: "CORE", Resource: unix.RLIMIT_CORE}, {Name: "CPU", Resource: unix.RLIMIT_CPU},
	{Name: "DATA", Resource: unix.RLIMIT_DATA}, {Name: "FSIZE", Resource: unix.RLIMIT_FSIZE}, {Name: "MEMLOCK", Resource: unix.RLIMIT_MEMLOCK},
	{Name: "NOFILE", Resource: unix.RLIMIT_NOFILE}, {Name: "NPROC", Resource: unix.RLIMIT_NPROC}, {Name: "RSS", Resource: unix.RLIMIT_RSS},
	{Name: "STACK", Resource: unix.RLIMIT_STACK},
}

// ParseList reads ALL, NONE or names such as STACK. The result is never nil.
func ParseList(list string) ([]string, error) {
	names := []string{}
	for word := range strings.SplitSeq(strings.ToUpper(list), ",") {
		word, before := strings.TrimPrefix(word, "RLIMIT_"), len(names)
		for _, limit := range known {
			if word == limit.Name || word == "ALL" {
				names = append(names, limit.Name)
			}
		}
		if len(names) == before && word != "NONE" {
			return nil, fmt.Errorf("Bad rlimit name: %.40s", word)
		}
	}
	return names, nil
}

// Record puts this process's limits in env: the chosen ones, or with nil all, for the cluster to pick from.
func Record(env map[string]string, chosen []string) {
	// Go raises its own limit on open files at start-up. The one way to get the caller's back is
	// an exec, which restores it first, and which fails here for want of a program.
	_ = syscall.Exec("", nil, nil)
	mark := ""
	if chosen != nil {
		mark = chosenMark
	}
	for _, limit := range known {
		delete(env, prefix+limit.Name)
		var own unix.Rlimit
		if (chosen == nil || slices.Contains(chosen, limit.Name)) && unix.Getrlimit(limit.Resource, &own) == nil {
			env[prefix+limit.Name] = mark + strconv.FormatUint(own.Cur, 10)
		}
	}
}

// Allowed drops the limits that the cluster does not propagate, unless the user chose them.
func Allowed(env []string, config *api.Config) []string {
	if !slices.ContainsFunc(env, isLimit) {
		return env
	}
	list, wanted := settings.Value(config, settings.PropagateResourceLimitsExcept), false
	if list == "" {
		list, wanted = settings.Value(config, settings.PropagateResourceLimits), true
	}
	names, _ := ParseList(list) // It was checked with the configuration.
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return isLimit(name) && !strings.HasPrefix(value, chosenMark) && slices.Contains(names, name[len(prefix):]) != wanted
	})
}

// Take returns the limits in env, and the rest of it. It uses env up.
func Take(env []string) (limits []Limit, rest []string) {
	for _, entry := range env {
		if !isLimit(entry) {
			continue
		}
		name, value, _ := strings.Cut(entry[len(prefix):], "=")
		i := slices.IndexFunc(known, func(limit Limit) bool { return limit.Name == name })
		if soft, err := strconv.ParseUint(strings.TrimPrefix(value, chosenMark), 10, 64); i >= 0 && err == nil {
			limits = append(limits, Limit{Name: name, Resource: known[i].Resource, Soft: soft})
		}
	}
	return limits, slices.DeleteFunc(env, isLimit)
}

func isLimit(entry string) bool { return strings.HasPrefix(entry, prefix) }
