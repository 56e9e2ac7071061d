package sbatch

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/bounded"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// environment is a job's variables, by name.
type environment map[string]string

// newEnvironment reads NAME=value entries, and passes over anything else.
func newEnvironment(entries []string) environment {
	env := make(environment, len(entries))
	for _, entry := range entries {
		if name, value, found := strings.Cut(entry, "="); found && name != "" {
			env[name] = value
		}
	}
	return env
}

// entries is sorted, so that equal environments are stored once.
func (env environment) entries() []string {
	entries := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// exported applies --export, and reports whether the job also needs the user's login environment.
func (env environment) exported(choice string) (job environment, login bool) {
	if choice == "" || strings.EqualFold(choice, "ALL") {
		return env, false
	}
	job = maps.Clone(env)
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
	// srun reads this, so that the job's steps export the same.
	job["SLURM_EXPORT_ENV"] = choice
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

// readExportFile reads the variables of --export-file, from a path or an inherited descriptor.
func readExportFile(source string) (environment, error) {
	var content string
	descriptor, err := strconv.ParseUint(source, 10, 31)
	if err == nil && descriptor > 2 {
		file := os.NewFile(uintptr(descriptor), source)
		defer file.Close() //nolint:errcheck // It was only read.
		content, err = bounded.Read(file, api.MaxEnvBytes)
	} else {
		content, err = bounded.ReadFile(source, api.MaxEnvBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("Could not open user environment file %s (%w)", source, err)
	}
	return newEnvironment(strings.Split(content, "\x00")), nil
}
