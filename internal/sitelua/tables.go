package sitelua

import (
	"errors"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var errFixed = errors.New("Sluice does not let a script set it")

// A form is what stands behind a job_desc.
type form interface {
	get(l *lua.LState, name string) lua.LValue
	set(name string, value lua.LValue) error
}

// formMethods is the metatable of all forms.
func formMethods(state *lua.LState) *lua.LTable {
	behind := func(l *lua.LState) form {
		f, _ := l.CheckUserData(1).Value.(form) // Only forms get this metatable.
		return f
	}
	return state.SetFuncs(state.NewTable(), map[string]lua.LGFunction{
		"__index": func(l *lua.LState) int {
			l.Push(behind(l).get(l, l.CheckString(2)))
			return 1
		},
		"__newindex": func(l *lua.LState) int {
			if err := behind(l).set(l.CheckString(2), l.Get(3)); err != nil {
				l.RaiseError("job_desc.%s: %v", l.CheckString(2), err)
			}
			return 0
		},
	})
}

func ownerField(owner *api.Owner, name string) lua.LValue {
	switch name {
	case "user_id":
		return lua.LNumber(owner.UID)
	case "group_id":
		return lua.LNumber(owner.GID)
	case "user_name":
		return lua.LString(owner.User)
	}
	return lua.LNil
}

// submission is a new job. defaultAccount is its user's.
type submission struct {
	*api.JobRequest
	owner          *api.Owner
	defaultAccount string
}

// respell moves what --tres-per-task asks for, and --gpus-per-node beside --gres, into the fields that a script sees.
func respell(job *api.JobRequest) {
	if job.TresPerTask == "" && (job.Gres == "" || job.GPUsPerNode == "") {
		return
	}
	asked := api.Resources{CPUsPerTask: job.CPUsPerTask}
	spelt := api.JobRequest{Gres: job.Gres, GPUsPerNode: job.GPUsPerNode, TresPerTask: job.TresPerTask, GPUsPerTask: job.GPUsPerTask}
	if jobspec.ReadGres(&spelt, &asked) != nil {
		return // The job will be refused.
	}
	var gpus, others []string
	for item := range strings.FieldsFuncSeq(asked.GresPerTask, func(r rune) bool { return r == ',' }) {
		if count, isGPU := strings.CutPrefix(item, api.GPU+":"); isGPU {
			gpus = append(gpus, count)
		} else {
			others = append(others, "gres/"+item)
		}
	}
	job.Gres, job.GPUsPerNode, job.CPUsPerTask = asked.GresPerNode, "", asked.CPUsPerTask
	job.GPUsPerTask, job.TresPerTask = api.Value(strings.Join(gpus, ",")), strings.Join(others, ",")
}

// niceOffset is added to a nice value, so that it is never negative.
const niceOffset = 1 << 31

func (s submission) get(l *lua.LState, name string) lua.LValue {
	switch name {
	case "environment":
		methods, _ := l.GetMetatable(l.Get(1)).(*lua.LTable) // It is that of job_desc.
		return &lua.LUserData{Value: environment{s.JobRequest}, Metatable: methods}
	case "default_account":
		return orNil(s.defaultAccount)
	case "nice":
		return lua.LNumber(s.Nice + niceOffset)
	case "shared":
		return map[bool]lua.LNumber{true: 0, false: noValue16}[s.Exclusive]
	case "min_cpus":
		return lua.LNumber(max(s.Ntasks, 1) * max(s.CPUsPerTask, 1))
	case "pn_min_memory":
		if size := s.get(l, "min_mem_per_node"); size != lua.LNil {
			return size
		}
		return l.GetField(l.GetGlobal("slurm"), "NO_VAL64")
	case "gres", "tres_per_node":
		if s.Gres == "" {
			return tres("gpu:").read(string(s.GPUsPerNode))
		}
	}
	if f, known := fields[name]; known {
		return f.read(f.get(s.JobRequest))
	}
	return ownerField(s.owner, name)
}

func (s submission) set(name string, value lua.LValue) error {
	switch name {
	case "nice":
		s.Nice = int(lua.LVAsNumber(value)) - niceOffset
		return nil
	case "shared":
		s.Exclusive = value == lua.LNumber(0)
		return nil
	case "requeue":
		s.Requeue = new(value != lua.LNumber(0))
		return nil
	case "priority":
		if value == lua.LNumber(0) {
			s.Hold = true
			return nil
		}
	case "pn_min_memory", "min_mem_per_node":
		if name = "min_mem_per_node"; whole(value) != "" {
			s.MemPerCPU, s.MemPerGPU = "", ""
		}
	case "min_mem_per_cpu":
		if whole(value) != "" {
			s.Mem, s.MemPerGPU = "", ""
		}
	case "gres", "tres_per_node":
		s.GPUsPerNode = ""
	}
	f, known := fields[name]
	if !known {
		return errFixed
	}
	return f.set(s.JobRequest, f.write(f.get(s.JobRequest), value))
}

// environment is job_desc.environment.
type environment struct{ *api.JobRequest }

func (e environment) get(_ *lua.LState, name string) lua.LValue {
	if value, given := jobenv.Parse(e.Env)[name]; given {
		return lua.LString(value)
	}
	return lua.LNil
}

func (e environment) set(name string, value lua.LValue) error {
	if name == "" || strings.Contains(name, "=") {
		return errors.New("that is not a variable's name")
	}
	env := jobenv.Parse(e.Env)
	if env[name] = lua.LVAsString(value); value == lua.LNil {
		delete(env, name)
	}
	e.Env = env.Entries()
	return nil
}

// describe has what job_rec and job_info say of a job.
func describe(job *api.Job) map[string]any {
	spec := &job.Spec
	return map[string]any{
		"job_id": float64(job.JobID), "user_id": float64(job.Owner.UID), "group_id": float64(job.Owner.GID), "user_name": job.Owner.User,
		"name": spec.Name, "account": spec.Account, "qos": spec.QOS, "comment": spec.Comment, "wckey": spec.WCKey, "resv_name": spec.Reservation,
		"partition": job.Partition, "nodes": job.NodeList, "work_dir": spec.WorkDir, "features": spec.Resources.Constraint,
		"time_limit": float64(bound(spec.TimeLimit)), "priority": float64(job.Priority), "num_nodes": float64(job.Nodes), "num_cpus": float64(job.CPUs),
		"submit_time": float64(job.SubmitTime), "start_time": float64(job.StartTime), "restart_cnt": float64(job.Restarts),
	}
}

// table takes strings and float64s, and leaves out the empty strings.
func table(state *lua.LState, values map[string]any) *lua.LTable {
	t := state.CreateTable(0, len(values))
	for name, value := range values {
		switch value := value.(type) {
		case string:
			t.RawSetString(name, orNil(value))
		case float64:
			t.RawSetString(name, lua.LNumber(value))
		}
	}
	return t
}

func partitionTable(state *lua.LState, config *api.Config) *lua.LTable {
	all := state.NewTable()
	for i := range config.Partitions {
		p := &config.Partitions[i]
		flag := map[bool]float64{true: 1}
		values := map[string]any{
			"name": p.Name, "nodes": p.Nodes, "qos": p.QOS, "flag_default": flag[p.Default], "state_up": flag[p.State == api.PartitionUp],
			"max_time": float64(bound(p.MaxTime)), "default_time": float64(noValue), "min_nodes": float64(p.MinNodes), "max_nodes": float64(bound(p.MaxNodes)),
			"priority_tier": float64(p.PriorityTier), "priority_job_factor": float64(p.PriorityJobFactor),
			"allow_accounts": strings.Join(p.AllowAccounts, ","), "allow_qos": strings.Join(p.AllowQOS, ","),
		}
		if p.DefaultTime != 0 {
			values["default_time"] = float64(bound(p.DefaultTime))
		}
		all.RawSetString(p.Name, table(state, values))
	}
	return all
}
