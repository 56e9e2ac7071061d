package jobenv

import (
	"maps"
	"slices"
	"strings"
)

// Set is an environment, by name.
type Set map[string]string

// Parse reads NAME=value entries, and passes over anything else.
func Parse(entries []string) Set {
	env := make(Set, len(entries))
	for _, entry := range entries {
		if name, value, found := strings.Cut(entry, "="); found && name != "" {
			env[name] = value
		}
	}
	return env
}

// Entries is sorted, so that equal environments are stored once.
func (env Set) Entries() []string {
	entries := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// Add sets the variables of NAME=value entries.
func (env Set) Add(entries []string) { maps.Copy(env, Parse(entries)) }

// LeaveJob drops Slurm's description of the job or step that this process runs in.
func (env Set) LeaveJob() {
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, "SLURM") && BelongsToAJob(name) })
}

// Exported applies --export, and reports whether the job also needs the user's login environment.
func (env Set) Exported(choice string) (job Set, login bool) {
	job = maps.Clone(env)
	if choice == "" || strings.EqualFold(choice, "ALL") {
		return job, false
	}
	maps.DeleteFunc(job, func(name, _ string) bool { return !strings.HasPrefix(name, "SLURM_") })
	for _, item := range splitExports(choice) {
		name, value, assigned := strings.Cut(item, "=")
		own, set := env[name]
		switch {
		case assigned && name != "":
			job[name] = value
		case strings.EqualFold(item, "ALL"):
			maps.Copy(job, env)
		case set:
			job[name] = own
		}
	}
	return job, !strings.EqualFold(choice, "NIL")
}

// splitExports splits a list at the commas outside quotes. As in Slurm, quotes round a whole item
// are dropped, and others are part of the value.
func splitExports(list string) []string {
	var items []string
	for list != "" {
		end := endOfItem(list)
		item := list[:end]
		if last := len(item) - 1; last > 0 && isQuote(item[0]) && item[last] == item[0] {
			item = item[1:last]
		}
		items, list = append(items, item), list[min(end+1, len(list)):]
	}
	return items
}

func endOfItem(list string) int {
	for i := 0; i < len(list); i++ {
		if list[i] == ',' {
			return i
		}
		if isQuote(list[i]) {
			i += 1 + strings.IndexByte(list[i+1:], list[i]) // A lone quote is just a character.
		}
	}
	return len(list)
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }
