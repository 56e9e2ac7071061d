// Package sitelua runs a site's job_submit.lua and burst_buffer.lua, with the interfaces that Slurm documents for them.
package sitelua

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// The numbers that scripts compare with.
const (
	success   = 0
	failure   = -1
	infinite  = math.MaxUint32
	noValue   = math.MaxUint32 - 1
	noValue16 = math.MaxUint16 - 1
	// busy is the second result of a function that wants to be asked again.
	busy = "BUSY"
)

// refusal is an error that a script may return by number.
type refusal struct {
	name   string
	number int
	code   api.Code
	text   string
}

var refusals = []refusal{
	{"ESLURM_INVALID_PARTITION_NAME", 2000, api.CodeInvalidPartition, "Invalid partition name specified"},
	{"ESLURM_DEFAULT_PARTITION_NOT_SET", 2001, api.CodeInvalidPartition, "No partition specified or system default partition"},
	{"ESLURM_ACCESS_DENIED", 2002, api.CodeAccessDenied, "Access/permission denied"},
	{"ESLURM_INVALID_NODE_COUNT", 2006, api.CodeSiteRule, "Node count specification invalid"},
	{"ESLURM_INVALID_FEATURE", 2029, api.CodeInvalidFeature, "Invalid feature specification"},
	{"ESLURM_NOT_SUPPORTED", 2036, api.CodeUnsupported, "Requested operation not supported on this system"},
	{"ESLURM_INVALID_TASK_MEMORY", 2044, api.CodeSiteRule, "Memory required by task is not available"},
	{"ESLURM_INVALID_ACCOUNT", 2045, api.CodeInvalidAccount, "Invalid account or account/partition combination specified"},
	{"ESLURM_INVALID_LICENSES", 2048, api.CodeInvalidLicense, "Invalid license specification"},
	{"ESLURM_INVALID_TIME_LIMIT", 2051, api.CodeInvalidTimeLimit, "Requested time limit is invalid (missing or exceeds some limit)"},
	{"ESLURM_INVALID_QOS", 2066, api.CodeInvalidQOS, "Invalid qos specification"},
	{"ESLURM_INVALID_GRES", 2072, api.CodeSiteRule, "Invalid generic resource (gres) specification"},
	{"ESLURM_MISSING_TIME_LIMIT", 8000, api.CodeInvalidTimeLimit, "Time limit specification required, but not provided"},
}

func refusalFor(status int) *api.Error {
	for _, r := range refusals {
		if r.number == status {
			return api.Errorf(r.code, "%s", r.text)
		}
	}
	return api.Errorf(api.CodeSiteRule, "Unspecified error")
}

// load runs a script's file in a new interpreter. log takes what it logs, at the level that is its function's name.
func load(state *lua.LState, path string, log func(level, text string)) error {
	module := state.NewTable()
	for name, value := range map[string]float64{
		"SUCCESS": success, "ERROR": failure, "FAILURE": failure, "INFINITE": infinite, "INFINITE64": math.MaxUint64,
		"NO_VAL": noValue, "NO_VAL16": noValue16, "NO_VAL64": math.MaxUint64 - 1, "NO_VAL8": math.MaxUint8 - 1,
	} {
		module.RawSetString(name, lua.LNumber(value))
	}
	for _, r := range refusals {
		module.RawSetString(r.name, lua.LNumber(r.number))
	}
	module.RawSetString("SLURM_BB_BUSY", lua.LString(busy))
	format := state.GetField(state.GetGlobal("string"), "format")
	for name := range strings.FieldsSeq("log_user user_msg log_error log_info log_verbose log_debug log_debug2 log_debug3 log_debug4") {
		state.SetFuncs(module, map[string]lua.LGFunction{name: func(l *lua.LState) int {
			if args := l.GetTop(); name != "user_msg" {
				l.Insert(format, 1)
				l.Call(args, 1)
			}
			log(name, l.ToString(-1))
			return 0
		}})
	}
	state.SetFuncs(module, map[string]lua.LGFunction{"time_str2mins": func(l *lua.LState) int {
		l.Push(minutes(l.CheckString(1)))
		return 1
	}})
	state.SetGlobal("slurm", module)
	// A script shares its process with a service.
	state.SetField(state.GetGlobal("os"), "exit", lua.LNil)
	return plainError(state.DoFile(path))
}

// call returns a function's status and its second result.
func call(state *lua.LState, function string, args ...lua.LValue) (status int, message string, err error) {
	if state.GetGlobal(function).Type() != lua.LTFunction {
		return 0, "", fmt.Errorf("it has no function %s", function)
	}
	if err := state.CallByParam(lua.P{Fn: state.GetGlobal(function), NRet: 2, Protect: true}, args...); err != nil {
		return 0, "", plainError(err)
	}
	defer state.Pop(2)
	number, isNumber := state.Get(-2).(lua.LNumber)
	if !isNumber && state.Get(-2) != lua.LNil {
		return 0, "", fmt.Errorf("%s returned a %s, and not a status", function, state.Get(-2).Type())
	}
	return int(number), state.ToString(-1), nil
}

// plainError leaves out the traceback.
func plainError(err error) error {
	if failed, ok := errors.AsType[*lua.ApiError](err); ok {
		return errors.New(strings.Join(strings.Fields(failed.Object.String()), " "))
	}
	return err
}

func minutes(text string) lua.LNumber {
	limit, err := timespec.ParseLimit(text)
	if err != nil || text == "" {
		return noValue
	}
	return bound(cmp.Or(limit, api.Unlimited))
}

func bound(limit int) lua.LNumber {
	if limit == api.Unlimited {
		return infinite
	}
	return lua.LNumber(limit)
}
