package jobspec

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxDependencies bounds one job's conditions, each of which the cluster keeps and watches.
const maxDependencies = api.MaxJobsPerRequest

// dependencyKey tells one condition from another.
type dependencyKey struct {
	kind        api.DependencyKind
	job         uint64
	task, delay int
}

// setDependencies reads --dependency. As in Slurm, one "?" anywhere makes any condition enough,
// and a repeated condition counts once.
func (d *draft) setDependencies(text string) *api.Error {
	d.spec.Dependencies, d.spec.AnyDependency = nil, false
	if text == "" || text == "0" {
		return nil
	}
	if len(text) > api.MaxSpecBytes {
		return errTooLong.WithDetail("The dependency list is longer than %d bytes", api.MaxSpecBytes)
	}
	var list []api.Dependency
	for clause := range strings.SplitSeq(strings.ReplaceAll(text, "?", ","), ",") {
		var refusal *api.Error
		if list, refusal = appendClause(list, clause); refusal != nil {
			return refusal
		}
	}
	if list = withoutRepeats(list); len(list) > maxDependencies {
		return ErrDependency.WithDetail("A job can have at most %d dependencies", maxDependencies)
	}
	d.spec.Dependencies, d.spec.AnyDependency = list, strings.Contains(text, "?")
	return nil
}

// appendClause reads "singleton", "KIND:JOB[:JOB...]", or a bare job, which means afterany.
func appendClause(list []api.Dependency, clause string) ([]api.Dependency, *api.Error) {
	if strings.EqualFold(withoutState(clause), string(api.Singleton)) {
		return append(list, api.Dependency{Kind: api.Singleton}), nil
	}
	name, jobs, found := strings.Cut(clause, ":")
	if !found {
		name, jobs = string(api.AfterAny), clause
	}
	if strings.EqualFold(name, "expand") {
		return nil, errNotSupported
	}
	kind, ok := parseKind(name)
	if !ok {
		return nil, ErrDependency
	}
	for job := range strings.SplitSeq(jobs, ":") {
		dependency, ok := parseTarget(withoutState(job))
		if !ok {
			return nil, ErrDependency
		}
		dependency.Kind = kind
		list = append(list, dependency)
	}
	return list, nil
}

// parseKind returns a constant, so that the job does not keep the request's text alive.
func parseKind(name string) (api.DependencyKind, bool) {
	for _, kind := range [...]api.DependencyKind{api.AfterOK, api.AfterAny, api.After, api.AfterNotOK, api.AfterCorr, api.AfterBurstBuffer} {
		if strings.EqualFold(name, string(kind)) {
			return kind, true
		}
	}
	return "", false
}

// withoutState drops what squeue appends to a condition, so that its output can be given back.
func withoutState(text string) string {
	return strings.TrimSuffix(strings.TrimSuffix(text, "(unfulfilled)"), "(failed)")
}

// parseTarget reads JOB[_TASK|_*][+MINUTES].
func parseTarget(text string) (dependency api.Dependency, ok bool) {
	text, delay, delayed := strings.Cut(text, "+")
	if delayed {
		if dependency.Delay, ok = parseCount(delay, math.MaxInt32); !ok {
			return dependency, false
		}
	}
	job, task, inArray := strings.Cut(text, "_")
	if inArray && task != "*" {
		index, ok := parseCount(task, api.MaxArrayIndex)
		if !ok {
			return dependency, false
		}
		dependency.Task = new(uint32(index))
	}
	id, err := strconv.ParseUint(job, 10, 64)
	dependency.JobID = id
	return dependency, err == nil && id > 0
}

func withoutRepeats(list []api.Dependency) []api.Dependency {
	if len(list) < 2 {
		return list
	}
	seen := make(map[dependencyKey]bool, len(list))
	return slices.DeleteFunc(list, func(dependency api.Dependency) bool {
		key := dependencyKey{kind: dependency.Kind, job: dependency.JobID, task: -1, delay: dependency.Delay}
		if dependency.Task != nil {
			key.task = int(*dependency.Task)
		}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
