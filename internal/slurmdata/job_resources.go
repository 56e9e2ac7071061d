package slurmdata

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func jobResources() []fields[Job] {
	asked := func(j Job) *api.Resources { return &j.Spec.Resources }
	return []fields[Job]{
		of("nodes", text(), func(j Job) string { return j.NodeList }),
		of("batch_host", text(), func(j Job) string {
			if len(j.Shares) == 0 {
				return ""
			}
			return j.Shares[0].Node
		}),
		of("scheduled_nodes", text(), func(j Job) string { return j.PlannedNodes }).modern(),
		of("required_nodes", text(), func(j Job) string { return asked(j).Required }),
		of("excluded_nodes", text(), func(j Job) string { return asked(j).Excluded }),
		of("features", text(), func(j Job) string { return asked(j).Constraint }),
		of("prefer", text(), func(j Job) string { return asked(j).Prefer }).since(V38),
		of("required_switches", count(), func(j Job) int { return asked(j).Switches }).modern(),
		of("maximum_switch_wait_time", count(), func(j Job) int { return j.Spec.SwitchWait }).modern(),
		of("node_count", optional(), func(j Job) amount { return given(j.Nodes) }),
		of("max_nodes", optional(), func(j Job) amount { return given(pick(j.State == api.Pending, asked(j).MaxNodes, 0)) }),
		of("cpus", optional(), func(j Job) amount { return given(j.CPUs) }),
		of("tasks", measure(), func(j Job) int64 { return describe.Tasks(j.Job) }),
		of("cpus_per_task", optional(), func(j Job) amount { return given(max(asked(j).CPUsPerTask, 1)) }),
		of("tasks_per_node", optional(), func(j Job) amount { return given(asked(j).TasksPerNode) }),
		of("tasks_per_tres", optional(), func(j Job) amount { return given(asked(j).TasksPerGPU) }).modern(),
		of("sockets_per_node", optional(), func(j Job) amount { return nonZero(asked(j).SocketsPerNode) }),
		of("minimum_cpus_per_node", measure(), func(j Job) int64 { return describe.MinCPUsPerNode(j.Job) }),
		of("minimum_tmp_disk_per_node", measure(), func(j Job) int64 { return asked(j).TmpDisk }),
		of("memory_per_cpu", optional(), func(j Job) amount { return nonZero(asked(j).MemPerCPU) }),
		of("memory_per_node", optional(), func(j Job) amount { return nonZero(asked(j).MemPerNode) }),
		of("shared", label(), func(j Job) string { return pick(asked(j).Exclusive, "none", "") }).old(),
		of("shared", words(), func(j Job) []string { return flags(flag{"none", asked(j).Exclusive}) }).modern(),
		of("licenses", text(), func(j Job) string { return orEmpty(describe.Licenses(j.Job)) }),
		of("licenses_allocated", text(), func(j Job) string { return pick(j.State.Active(), orEmpty(describe.Licenses(j.Job)), "") }).since(V43),
		of("cpus_per_tres", text(), func(j Job) string { return describe.PerGPU(asked(j).CPUsPerGPU, "") }),
		of("memory_per_tres", text(), func(j Job) string { return describe.PerGPU(asked(j).MemPerGPU, "") }),
		of("tres_per_job", gresRequest(), func(j Job) string { return asked(j).GresPerJob }),
		of("tres_per_node", gresRequest(), func(j Job) string { return asked(j).GresPerNode }),
		of("tres_per_socket", gresRequest(), func(j Job) string { return asked(j).GresPerSocket }),
		of("tres_per_task", gresRequest(), func(j Job) string { return asked(j).GresPerTask }),
		of("tres_req_str", text(), func(j Job) string { return requested(j.Job).Format(memsize.Style{}) }),
		of("tres_alloc_str", text(), func(j Job) string {
			if len(j.Shares) == 0 {
				return ""
			}
			return describe.JobTRES(j.Job).Format(memsize.Style{})
		}),
		of("billable_tres", fraction(), func(j Job) ratio { return ratio{number: float64(j.Billed()), set: true} }),
		of("gres_detail", words(), gresDetail),
		of("job_resources", byAge(oldAllocation(), allocation()), same[Job]),
	}
}

func requested(job *api.Job) describe.TRES {
	if job.NodeList == "" {
		return describe.JobTRES(job)
	}
	return describe.RequestedTRES(job)
}

func gresRequest() kind[string] {
	modern := func(list string) string { return describe.GresRequest(list, "") }
	return byAge(via(text(), func(list string) string { return strings.ReplaceAll(modern(list), "gres/", "gres:") }), via(text(), modern))
}

func gresDetail(j Job) (lines []string) {
	if slices.ContainsFunc(j.Shares, func(share api.Share) bool { return len(share.Gres) > 0 }) {
		for _, share := range j.Shares {
			lines = append(lines, describe.Grants(share.Gres))
		}
	}
	return lines
}

// placed is a job's share of its index-th node. Only the node knows which cores it has, so none are listed.
type placed struct {
	*api.Share
	index int
}

func placesOf(j Job) []placed {
	places := make([]placed, len(j.Shares))
	for i := range places {
		places[i] = placed{&j.Shares[i], i}
	}
	return places
}

func placeKind() kind[placed] {
	cpus, memory := func(p placed) int { return p.CPUs }, func(p placed) int64 { return p.Mem }
	return object(
		of("index", count(), func(p placed) int { return p.index }).modern(),
		of("name", text(), func(p placed) string { return p.Node }).since(V38).formerly("nodename"),
		of("cpus", count(), cpus).until(V37), of("cpus_used", count(), cpus).since(V38).old(), of("cpus.count cpus.used", count(), cpus).modern(),
		of("memory", integer(), memory).until(V37), of("memory_used memory_allocated", integer(), memory).since(V38).old(),
		of("memory.used memory.allocated", integer(), memory).modern(),
		blank[placed]("cores", nothing()).until(V37), blank[placed]("sockets", nothing()).old(), blank[placed]("sockets", list(nothing())).modern(),
	)
}

// oldAllocation is empty for a job that has none. Before v0.0.38 its nodes are keyed by their place.
func oldAllocation() kind[Job] {
	place := placeKind()
	keyed := kind[[]placed]{
		write: func(o *Out, places []placed) {
			o.Object()
			for _, p := range places {
				o.Key(strconv.Itoa(p.index))
				place.write(o, p)
			}
			o.End()
		},
		schema: func(v Version) Schema { return Schema{"type": "object", "additionalProperties": place.schema(v)} },
	}
	full, empty := object(
		of("nodes", text(), func(j Job) string { return j.NodeList }),
		of("allocated_cpus", count(), func(j Job) int { return j.CPUs }),
		of("allocated_hosts", count(), func(j Job) int { return len(j.Shares) }),
		of("allocated_nodes", keyed, placesOf).until(V37),
		of("allocated_nodes", list(place), placesOf).since(V38),
	), object[Job]()
	return kind[Job]{schema: full.schema, write: func(o *Out, j Job) { pick(len(j.Shares) > 0, full, empty).write(o, j) }}
}

func allocation() kind[Job] {
	return object(
		of("select_type", words(), func(j Job) []string { return selectType(j.Config) }),
		of("nodes.count", count(), func(j Job) int { return len(j.Shares) }),
		of("nodes.select_type", word(), func(j Job) string { return pick(j.Spec.Resources.Exclusive, "RESERVED", "ONE_ROW") }),
		of("nodes.list", text(), func(j Job) string { return j.NodeList }),
		of("nodes.whole", boolean(), func(j Job) bool { return j.Spec.Resources.Exclusive }),
		of("nodes.allocation", list(placeKind()), placesOf),
		of("cpus", count(), func(j Job) int { return pick(len(j.Shares) > 0, j.CPUs, 0) }),
		blank[Job]("threads_per_core", optional()),
	)
}

func selectType(config *api.Config) []string {
	s := &config.Select
	return flags(flag{"CPU", s.Unit == "cpu"}, flag{"CORE", s.Unit == "core"}, flag{"SOCKET", s.Unit == "socket"}, flag{"LINEAR", s.Unit == "node"},
		flag{"MEMORY", s.Memory}, flag{"LLN", s.LeastLoaded})
}

// Layout says what a job holds on each of its nodes.
var Layout = &Part[[]api.Share]{name: "nodes", kind: sync.OnceValue(func() kind[[]api.Share] {
	grant := object(
		of("name", text(), func(g api.Grant) string { return g.Name }),
		of("type", text(), func(g api.Grant) string { return g.Type }),
		of("count", integer(), func(g api.Grant) int64 { return g.Count }),
		of("index", text(), func(g api.Grant) string { return pick(g.Device == api.NoDevice, "", strconv.Itoa(g.Device)) }),
	)
	return list(object(
		of("node", text(), func(s api.Share) string { return s.Node }),
		of("mem_alloc", integer(), func(s api.Share) int64 { return s.Mem }),
		of("gres", list(grant), func(s api.Share) []api.Grant { return s.Gres }),
	))
})}

// The parts of the answer to a submission.
var (
	SubmittedID   = &Part[int64]{name: "job_id", kind: integer, optional: true}
	SubmittedStep = &Part[string]{name: "step_id", kind: func() kind[string] { return byAge(via(text(), strings.ToUpper), text()) }, optional: true}
	SubmitMessage = &Part[string]{name: "job_submit_user_msg", kind: text, optional: true}
)

func failureID(f api.JobFailure) int64 { return int64(jobref.Highest(f.JobID)) }

// The jobs that could not be signalled, or not be changed.
var (
	KillStatus = &Part[[]api.JobFailure]{Span: Span{First: V42}, name: "status", kind: sync.OnceValue(func() kind[[]api.JobFailure] {
		return list(object(
			of("job_id", measure(), failureID),
			of("step_id", text(), func(f api.JobFailure) string { return string(f.JobID) }),
			blank[api.JobFailure]("federation.sibling", text()),
			of("error.string", text(), func(f api.JobFailure) string { return f.Error.Message }),
			of("error.code", count(), func(f api.JobFailure) int { return ProblemOf(f.Error).Number }),
			of("error.message", text(), func(f api.JobFailure) string { return f.Error.Error() }),
		))
	})}
	UpdateResults = &Part[[]api.JobFailure]{Span: Span{First: V42}, name: "results", kind: sync.OnceValue(func() kind[[]api.JobFailure] {
		return list(object(
			of("job_id", integer(), failureID),
			of("step_id", text(), func(f api.JobFailure) string { return string(f.JobID) }),
			of("error", text(), func(f api.JobFailure) string { return f.Error.Message }),
			of("error_code", count(), func(f api.JobFailure) int { return ProblemOf(f.Error).Number }),
			of("why", text(), func(f api.JobFailure) string { return f.Error.Detail }),
		))
	})}
)
