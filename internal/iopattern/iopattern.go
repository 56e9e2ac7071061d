// Package iopattern expands the file name patterns of --input, --output and --error.
package iopattern

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// noTask is what Slurm puts for %a in a job that is not one task of an array.
	noTask = 4294967294
	// maxWidth is the most digits that a number is padded to.
	maxWidth = 10

	devNull = "/dev/null"
)

// Values are what the symbols of a pattern stand for.
type Values struct {
	JobID uint64 // %j
	// ArrayJobID (%A) is zero, and ArrayTask (%a, %b) is nil, outside an array.
	ArrayJobID uint64
	ArrayTask  *uint32
	// Step (%s, %J) is a step's number, or a name such as api.BatchStep.
	Step string
	// Host is %N. While it is not known, %N stays as it is.
	Host      string
	NodeIndex int    // %n
	Rank      int    // %t
	User      string // %u
	JobName   string // %x
}

// Expand replaces the symbols in pattern. A number after the percent sign pads a numeric value with
// zeros. A backslash anywhere turns all symbols off and is itself dropped, unless it is doubled.
// An unknown symbol stays as it is.
func Expand(pattern string, v Values) string {
	if strings.Contains(pattern, `\`) {
		return strings.NewReplacer(`\\`, `\`, `\`, "").Replace(pattern)
	}
	var name strings.Builder
	for {
		literal, rest, found := strings.Cut(pattern, "%")
		name.WriteString(literal)
		if !found {
			return name.String()
		}
		digits, width := 0, 0
		for ; digits < len(rest) && '0' <= rest[digits] && rest[digits] <= '9'; digits++ {
			width = min(width*10+int(rest[digits]-'0'), maxWidth)
		}
		if digits < len(rest) {
			if text, known := v.symbol(rest[digits], width); known {
				name.WriteString(text)
				pattern = rest[digits+1:]
				continue
			}
		}
		name.WriteByte('%')
		pattern = rest
	}
}

func (v Values) symbol(letter byte, width int) (text string, known bool) {
	task := uint64(noTask)
	if v.ArrayTask != nil {
		task = uint64(*v.ArrayTask)
	}
	switch letter {
	case '%':
		return "%", true
	case 'A':
		return pad(cmp.Or(v.ArrayJobID, v.JobID), width), true
	case 'a':
		return pad(task, width), true
	case 'b':
		return pad(task%10, width), true
	case 'j':
		return pad(v.JobID, width), true
	case 'J':
		if _, err := strconv.ParseUint(v.Step, 10, 32); err == nil {
			return pad(v.JobID, width) + "." + v.Step, true
		}
		return pad(v.JobID, width), true
	case 's':
		if step, err := strconv.ParseUint(v.Step, 10, 32); err == nil {
			return pad(step, width), true
		}
		return v.Step, true
	case 'N':
		return v.Host, v.Host != ""
	case 'n':
		return pad(uint64(v.NodeIndex), width), true
	case 't':
		return pad(uint64(v.Rank), width), true
	case 'u':
		return v.User, true
	case 'x':
		return v.JobName, true
	}
	return "", false
}

func pad(n uint64, width int) string {
	digits := strconv.FormatUint(n, 10)
	return strings.Repeat("0", max(0, width-len(digits))) + digits
}

// Paths are the files behind a batch script's standard streams.
type Paths struct {
	StdIn, StdOut, StdErr string
}

// ForJob resolves a batch job's files, with Slurm's defaults. %N is the job's first node, once it
// has one.
func ForJob(job *api.Job) Paths {
	if len(job.Shares) == 0 {
		return OnHost(job, "")
	}
	return OnHost(job, job.Shares[0].Node)
}

// OnHost is ForJob for a caller that knows the short host name of the job's first node.
func OnHost(job *api.Job, host string) Paths {
	v := Values{JobID: job.JobID, Step: api.BatchStep, Host: host, User: job.Owner.User, JobName: job.Spec.Name}
	defaultOutput := "slurm-%j.out"
	if job.Array != nil {
		v.ArrayJobID, v.ArrayTask = job.Array.JobID, job.Array.Task
		defaultOutput = "slurm-%A_%a.out"
	}
	resolve := func(pattern string) string {
		if strings.EqualFold(pattern, "none") {
			return devNull
		}
		name := Expand(pattern, v)
		if path.IsAbs(pattern) {
			return name
		}
		// Not path.Join: "link/../x" must be left for the kernel to follow.
		return strings.TrimSuffix(job.Spec.WorkDir, "/") + "/" + name
	}
	output := cmp.Or(job.Spec.Output, defaultOutput)
	return Paths{
		StdIn:  resolve(cmp.Or(job.Spec.Input, devNull)),
		StdOut: resolve(output),
		StdErr: resolve(cmp.Or(job.Spec.Error, output)),
	}
}

// Unexpanded is ForJob, except that a pattern that the user gave stays as it is.
func Unexpanded(job *api.Job) Paths {
	paths := ForJob(job)
	unexpanded := func(pattern, otherwise string) string {
		switch {
		case pattern == "":
			return otherwise
		case path.IsAbs(pattern):
			return pattern
		}
		return path.Join(job.Spec.WorkDir, pattern)
	}
	paths.StdIn = unexpanded(job.Spec.Input, paths.StdIn)
	paths.StdOut = unexpanded(job.Spec.Output, paths.StdOut)
	paths.StdErr = unexpanded(job.Spec.Error, paths.StdOut)
	return paths
}
