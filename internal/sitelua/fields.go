package sitelua

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// A field is one of job_desc. It translates between Lua's value and the text that a user would type.
type field struct {
	// key is its name in "scontrol update job", if it has one.
	key string
	// in finds it in a submission: a *string, *api.Value or *int.
	in func(*api.JobRequest) any
	codec
}

type codec struct {
	read  func(text string) lua.LValue
	write func(old string, value lua.LValue) string
}

var fields = map[string]field{
	"name":             {"JobName", func(r *api.JobRequest) any { return &r.Name }, words},
	"account":          {"Account", func(r *api.JobRequest) any { return &r.Account }, words},
	"qos":              {"QOS", func(r *api.JobRequest) any { return &r.QOS }, words},
	"wckey":            {"WCKey", func(r *api.JobRequest) any { return &r.WCKey }, words},
	"comment":          {"Comment", func(r *api.JobRequest) any { return &r.Comment }, words},
	"partition":        {"Partition", func(r *api.JobRequest) any { return &r.Partition }, words},
	"reservation":      {"ReservationName", func(r *api.JobRequest) any { return &r.Reservation }, words},
	"licenses":         {"Licenses", func(r *api.JobRequest) any { return &r.Licenses }, words},
	"features":         {"Features", func(r *api.JobRequest) any { return &r.Constraint }, words},
	"req_nodes":        {"ReqNodeList", func(r *api.JobRequest) any { return &r.Nodelist }, words},
	"exc_nodes":        {"ExcNodeList", func(r *api.JobRequest) any { return &r.Exclude }, words},
	"dependency":       {"Dependency", func(r *api.JobRequest) any { return &r.Dependency }, words},
	"work_dir":         {"WorkDir", func(r *api.JobRequest) any { return &r.Chdir }, words},
	"std_in":           {"StdIn", func(r *api.JobRequest) any { return &r.Input }, words},
	"std_out":          {"StdOut", func(r *api.JobRequest) any { return &r.Output }, words},
	"std_err":          {"StdErr", func(r *api.JobRequest) any { return &r.Error }, words},
	"mail_user":        {"MailUser", func(r *api.JobRequest) any { return &r.MailUser }, words},
	"script":           {"", func(r *api.JobRequest) any { return &r.Script }, words},
	"array_inx":        {"", func(r *api.JobRequest) any { return &r.Array }, words},
	"container":        {"", func(r *api.JobRequest) any { return &r.Container }, words},
	"alloc_node":       {"", func(r *api.JobRequest) any { return &r.SubmitHost }, words},
	"time_limit":       {"TimeLimit", func(r *api.JobRequest) any { return &r.Time }, timeLimit},
	"time_min":         {"TimeMin", func(r *api.JobRequest) any { return &r.TimeMin }, timeLimit},
	"min_nodes":        {"NumNodes", func(r *api.JobRequest) any { return &r.Nodes }, rangeEnd(0)},
	"max_nodes":        {"NumNodes", func(r *api.JobRequest) any { return &r.Nodes }, rangeEnd(1)},
	"num_tasks":        {"NumTasks", func(r *api.JobRequest) any { return &r.Ntasks }, count(noValue)},
	"cpus_per_task":    {"CPUsPerTask", func(r *api.JobRequest) any { return &r.CPUsPerTask }, count(noValue16)},
	"ntasks_per_node":  {"TasksPerNode", func(r *api.JobRequest) any { return &r.NtasksPerNode }, count(noValue16)},
	"pn_min_cpus":      {"MinCPUsNode", func(r *api.JobRequest) any { return &r.MinCPUs }, count(noValue16)},
	"priority":         {"Priority", func(r *api.JobRequest) any { return &r.Priority }, count(noValue)},
	"min_mem_per_node": {"MinMemoryNode", func(r *api.JobRequest) any { return &r.Mem }, megabytes},
	"min_mem_per_cpu":  {"MinMemoryCPU", func(r *api.JobRequest) any { return &r.MemPerCPU }, megabytes},
	"gres":             {"", func(r *api.JobRequest) any { return &r.Gres }, tres("")},
	"tres_per_node":    {"", func(r *api.JobRequest) any { return &r.Gres }, tres("")},
	"tres_per_job":     {"", func(r *api.JobRequest) any { return &r.GPUs }, tres("gpu:")},
	"tres_per_task":    {"", func(r *api.JobRequest) any { return &r.GPUsPerTask }, tres("gpu:")},
	"tres_per_socket":  {"", func(r *api.JobRequest) any { return &r.GPUsPerSocket }, tres("gpu:")},
}

var words = codec{
	orNil,
	func(_ string, value lua.LValue) string { return lua.LVAsString(value) },
}

func orNil(text string) lua.LValue {
	if text == "" {
		return lua.LNil
	}
	return lua.LString(text)
}

// whole is a number as a user would type it, or "" for nil and for the numbers that mean none.
func whole(value lua.LValue) string {
	switch n := float64(lua.LVAsNumber(value)); {
	case value == lua.LNil || n == noValue || n >= math.MaxInt64:
		return ""
	case value.Type() == lua.LTNumber:
		return strconv.FormatInt(int64(n), 10)
	}
	return value.String()
}

func count(none lua.LNumber) codec {
	return codec{func(text string) lua.LValue {
		if n, err := strconv.Atoi(text); err == nil {
			return lua.LNumber(n)
		}
		return none
	}, func(_ string, value lua.LValue) string {
		if value == none {
			return ""
		}
		return whole(value)
	}}
}

var timeLimit = codec{func(text string) lua.LValue { return minutes(text) }, func(_ string, value lua.LValue) string {
	if value == lua.LNumber(infinite) {
		return "UNLIMITED"
	}
	return whole(value)
}}

var megabytes = codec{func(text string) lua.LValue {
	if size, err := memsize.Parse(text); err == nil && text != "" {
		return lua.LNumber(size)
	}
	return lua.LNil
}, func(_ string, value lua.LValue) string { return whole(value) }}

// rangeEnd is the least (0) or the most (1) of "2-4", or both of "2".
func rangeEnd(end int) codec {
	split := func(text string) []string {
		least, most, _ := strings.Cut(text, "-")
		return []string{least, cmp.Or(most, least)}
	}
	return codec{func(text string) lua.LValue {
		if nodes, _, refusal := jobspec.ParseNodes(split(text)[end]); refusal == nil {
			return lua.LNumber(nodes)
		}
		return lua.LNumber(noValue)
	}, func(old string, value lua.LValue) string {
		ends := split(old)
		if ends[end] = whole(value); end == 0 && !strings.Contains(old, "-") || ends[1] == "" {
			return ends[0]
		}
		return cmp.Or(ends[0], "1") + "-" + ends[1]
	}}
}

// tres spells "a100:2" as "gres/gpu:a100:2".
func tres(resource string) codec {
	each := func(list string, change func(string) string) string {
		items := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
		for i := range items {
			items[i] = change(items[i])
		}
		return strings.Join(items, ",")
	}
	plain := func(item string) string {
		return strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(item, "gres/"), "gres:"), resource)
	}
	return codec{
		func(text string) lua.LValue {
			return orNil(each(text, func(item string) string { return "gres/" + resource + plain(item) }))
		},
		func(_ string, value lua.LValue) string { return each(lua.LVAsString(value), plain) },
	}
}

func (f *field) get(r *api.JobRequest) string {
	switch at := f.in(r).(type) {
	case *string:
		return *at
	case *api.Value:
		return string(*at)
	case *int:
		if *at != 0 {
			return strconv.Itoa(*at)
		}
	}
	return ""
}

func (f *field) set(r *api.JobRequest, text string) (err error) {
	switch at := f.in(r).(type) {
	case *string:
		*at = text
	case *api.Value:
		*at = api.Value(text)
	case *int:
		if *at, err = strconv.Atoi(cmp.Or(text, "0")); err != nil {
			return fmt.Errorf("%.40q is not a number", text)
		}
	}
	return nil
}
