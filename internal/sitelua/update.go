package sitelua

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// update is the keys of "scontrol update job". timeLimit is the job's present one.
type update struct {
	keys      map[string]api.Value
	timeLimit int
}

// synonyms are the other names under which an update may give a field.
var synonyms = map[string]string{
	"name": "jobname", "time": "timelimit", "reservation": "reservationname", "reqnodes": "numnodes", "reqprocs": "numtasks", "nodelist": "reqnodelist",
}

func plainKey(typed string) string {
	plain := strings.ToLower(strings.TrimRight(typed, "+-"))
	return cmp.Or(synonyms[plain], plain)
}

// repeated is a key that is also given in another spelling, or "". A script would see only one of the two.
func (u update) repeated() string {
	seen := map[string]bool{}
	for _, typed := range slices.Sorted(maps.Keys(u.keys)) {
		if seen[plainKey(typed)] {
			return typed
		}
		seen[plainKey(typed)] = true
	}
	return ""
}

func (u update) find(key string) string {
	for typed := range u.keys {
		if key != "" && strings.EqualFold(plainKey(typed), key) {
			return typed
		}
	}
	return key
}

func (u update) get(_ *lua.LState, name string) lua.LValue {
	f, known := fields[name]
	if !known {
		return lua.LNil
	}
	typed := u.find(f.key)
	text, given := u.keys[typed]
	if name == "time_limit" {
		return f.read(shiftedLimit(u.timeLimit, typed, string(text)))
	}
	if value := f.read(string(text)); value != lua.LNil || !given {
		return value
	}
	return lua.LString("") // It is being cleared.
}

// shiftedLimit is the limit that "TimeLimit+=5" or "TimeLimit=-5" comes to. Any other text stays as it is.
func shiftedLimit(limit int, key, text string) string {
	sign := key[len(strings.TrimRight(key, "+-")):]
	signed := sign + text
	if sign == "" && text == "-1" || strings.IndexAny(signed, "+-") != 0 {
		return text
	}
	change, err := timespec.ParseLimit(signed[1:])
	if err != nil || change == api.Unlimited || limit == api.Unlimited {
		return "UNLIMITED" // The update will be refused.
	}
	if signed[0] == '-' {
		change = -change
	}
	return strconv.Itoa(max(limit+change, 1))
}

func (u update) set(name string, value lua.LValue) error {
	f := fields[name]
	if f.key == "" {
		return errFixed
	}
	text := f.write(string(u.keys[u.find(f.key)]), value)
	if delete(u.keys, u.find(f.key)); text != "" {
		u.keys[f.key] = api.Value(text)
	}
	return nil
}
