// Package jobopts is the table of options that describe a job, for every command that submits one.
package jobopts

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Options gathers what the table's options say.
type Options struct {
	// Request has every value as the user wrote it, once it has been checked. Times are absolute.
	Request api.JobRequest
	// StepEnv holds the options that are for the job's steps, as the variables that srun reads.
	StepEnv map[string]string
	// Clusters is the list of -M, and User is whom root submits for.
	Clusters, User string
	Quiet, Verbose bool
	// Propagate is nil unless the user chose the resource limits.
	Propagate []string
	// SubmitDir is the caller's folder, once Complete has run.
	SubmitDir string
	// Now is what "now" means in a time.
	Now time.Time
	// Warn reports a value that does less than it does in Slurm.
	Warn func(format string, args ...any)

	begin, deadline time.Time
}

// New returns options that nothing has been applied to.
func New(warn func(format string, args ...any)) Options { return Options{Now: time.Now(), Warn: warn} }

// NumberError is a count that is not a positive number. Slurm's commands exit with 1 for it, and
// with 255 for other bad values.
type NumberError struct{ Option, Value string }

func (e *NumberError) Error() string {
	return "Invalid numeric value " + strconv.Quote(e.Value) + " for --" + e.Option + "."
}

// Check looks at the options together, once all have been applied.
func (o *Options) Check() error {
	if refusal := jobspec.CheckOneMemory(&o.Request); refusal != nil {
		return refusal
	}
	if o.Request.GPUsPerTask != "" && o.Request.NtasksPerGPU > 0 {
		return errTasksPerGPU
	}
	if !o.deadline.IsZero() && o.begin.After(o.deadline) {
		return errors.New("Incompatible begin and deadline time specification")
	}
	return nil
}

// FromEnv returns the matches for the variables in environ, by the rules of Slurm's job commands:
// an option that needs no value is turned on by a variable that is empty, "yes" or a number other
// than 0.
func FromEnv(table getopt.Table, environ jobenv.Set) []getopt.Match {
	// With a mark before it, an empty value counts as set.
	matches := table.FromEnv(func(name string) string {
		if value, set := environ[name]; set {
			return "=" + value
		}
		return ""
	})
	for i := range matches {
		matches[i].Value = matches[i].Value[1:]
	}
	return slices.DeleteFunc(matches, func(m getopt.Match) bool {
		if m.Arg == "" {
			return !turnsOn(m.Value)
		}
		return m.Value == "" && !m.Optional
	})
}

func turnsOn(value string) bool {
	number, err := strconv.Atoi(value)
	return value == "" || strings.EqualFold(value, "yes") || (err == nil && number != 0)
}

// WithoutOverruledMemory drops the variables that ask for memory in one way when an option asks in
// another. Two options that do so conflict, but a site's default in a variable must give way.
func WithoutOverruledMemory(matches []getopt.Match) []getopt.Match {
	isMemory := func(m getopt.Match) bool { return m.Long == "mem" || strings.HasPrefix(m.Long, "mem-per-") }
	written := map[string]bool{}
	for _, m := range matches {
		if isMemory(m) && m.Variable == "" {
			written[m.Long] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(matches), func(m getopt.Match) bool { return isMemory(m) && len(written) > 0 && !written[m.Long] })
}
