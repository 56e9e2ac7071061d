// Package jobref reads and writes the ways that people name jobs, array tasks and steps.
package jobref

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Ref names a job, some tasks of an array, or a step of either.
type Ref struct {
	ID uint64
	// Tasks is nil for the whole job or array, which "41_*" also means.
	Tasks *taskset.Set
	// Component picks one part of a heterogeneous job, as in "41+1".
	Component *int
	// Step is empty, a number, "batch", "extern" or "interactive".
	Step string
}

// Parse reads "41", "41_7", "41_[1-3]", "41_*", "41+1", and any of them with a step, as in "41.batch". It
// takes whatever Format writes, so a throttle is allowed and means nothing.
func Parse(text string) (Ref, error) {
	job, step, hasStep := strings.Cut(text, ".")
	idText, tasks, hasTasks := strings.Cut(job, "_")
	idText, offset, hasOffset := strings.Cut(idText, "+")
	id, err := strconv.ParseUint(idText, 10, 64)
	if err != nil || id == 0 {
		return Ref{}, fmt.Errorf("invalid job id %.40q", text)
	}
	ref := Ref{ID: id}
	if hasOffset {
		component, err := strconv.ParseUint(offset, 10, 16)
		if err != nil || hasTasks {
			return Ref{}, fmt.Errorf("invalid job id %.40q", text)
		}
		ref.Component = new(int(component))
	}
	if hasStep {
		if ref.Step = parseStep(step); ref.Step == "" {
			return Ref{}, fmt.Errorf("invalid step id in %.40q", text)
		}
	}
	if hasTasks && tasks != "*" {
		if ref.Tasks, _, err = taskset.ParseArray(tasks); err != nil {
			return Ref{}, fmt.Errorf("invalid job id %.40q: %w", text, err)
		}
	}
	return ref, nil
}

const (
	// maxSteppedTasks bounds the tasks in lists with a step, such as "1-9:2", which are made one by one.
	maxSteppedTasks = 2 * api.MaxArrayIndex
	// maxListsOfOneArray bounds how often a request has an array searched.
	maxListsOfOneArray = 100
)

// ParseAll reads the ids of a request, and refuses those that would cost too much together.
func ParseAll(ids []api.Value) ([]Ref, error) {
	if len(ids) > api.MaxJobsPerRequest {
		return nil, api.Errorf(api.CodeTooLarge, "a request may name at most %d jobs", api.MaxJobsPerRequest)
	}
	refs, lists, stepped := make([]Ref, len(ids)), map[uint64]int{}, 0
	for i, id := range ids {
		ref, err := Parse(string(id))
		if err != nil {
			return nil, api.ErrInvalidJobID.WithDetail("%v", err)
		}
		if refs[i] = ref; ref.Tasks == nil || ref.Tasks.Len() == 1 {
			continue
		}
		if lists[ref.ID]++; lists[ref.ID] > maxListsOfOneArray {
			return nil, api.Errorf(api.CodeTooLarge, "a request may have at most %d lists of one array's tasks", maxListsOfOneArray)
		}
		if stepped += taskset.SteppedIndices(taskList(string(id))); stepped > maxSteppedTasks {
			return nil, api.Errorf(api.CodeTooLarge, "a request may list at most %d tasks singly or with a step", maxSteppedTasks)
		}
	}
	return refs, nil
}

// taskList is what stands between the brackets of an id, without its throttle.
func taskList(id string) string {
	_, list, _ := strings.Cut(id, "_")
	if end := strings.IndexAny(list, "]%."); end >= 0 {
		list = list[:end]
	}
	return strings.TrimLeft(list, "[")
}

// parseStep returns the step's usual spelling, or "" if text is not a step.
func parseStep(text string) string {
	if number, err := strconv.ParseUint(text, 10, 32); err == nil {
		return strconv.FormatUint(number, 10)
	}
	switch name := strings.ToLower(text); name {
	case api.BatchStep, "extern", "interactive":
		return name
	}
	return ""
}

// Names reports whether the ref stands for a job, or for a single task of an array.
func (r Ref) Names(job *api.Job) bool {
	array, het := job.Array, job.Het
	switch {
	case r.Component != nil:
		return het != nil && het.JobID == r.ID && het.Offset == *r.Component
	case r.Tasks != nil:
		return array != nil && array.JobID == r.ID && array.Task != nil && r.Tasks.Contains(*array.Task)
	}
	return r.ID == job.JobID || array != nil && r.ID == array.JobID || het != nil && r.ID == het.JobID
}

// FormatStep names a step as squeue and scontrol do. A part of a heterogeneous job goes by its own number.
func FormatStep(job *api.Job, step *api.Step) string {
	if job.Het != nil {
		return strconv.FormatUint(job.JobID, 10) + "." + step.StepID
	}
	return Format(job) + "." + step.StepID
}

// SplitList splits at the commas and white space that are outside brackets, and drops empty items.
func SplitList(list string) []string {
	var items []string
	start, inside := 0, false
	for i, c := range list {
		switch {
		case c == '[' || c == ']':
			inside = c == '['
		case !inside && strings.ContainsRune(", \t\r\n", c):
			if i > start {
				items = append(items, list[start:i])
			}
			start = i + 1
		}
	}
	if start < len(list) {
		items = append(items, list[start:])
	}
	return items
}

// Format names a job as squeue does: "41", "41_7", "41_[3-6%2]" or "41+1".
func Format(job *api.Job) string { return Abridge(job, 0) }

// Abridge is Format with the list of tasks cut as AbridgeTasks does.
func Abridge(job *api.Job, maxBytes int) string {
	array := job.Array
	if het := job.Het; het != nil {
		return strconv.FormatUint(het.JobID, 10) + "+" + strconv.Itoa(het.Offset)
	}
	if array == nil {
		return strconv.FormatUint(job.JobID, 10)
	}
	id := strconv.FormatUint(array.JobID, 10)
	if array.Task != nil {
		return id + "_" + AbridgeTasks(array, maxBytes)
	}
	return id + "_[" + AbridgeTasks(array, maxBytes) + "]"
}

// AbridgeTasks writes a task's index, or a list and its throttle. A list of maxBytes or more ends in
// dots, unless maxBytes is 0.
func AbridgeTasks(array *api.ArrayPart, maxBytes int) string {
	const dots = "..."
	if array.Task != nil {
		return strconv.FormatUint(uint64(*array.Task), 10)
	}
	tasks := array.Tasks
	if maxBytes > 0 && len(tasks) >= maxBytes {
		tasks = tasks[:max(0, maxBytes-1-len(dots))] + dots
	}
	if array.Throttle > 0 {
		tasks += "%" + strconv.Itoa(array.Throttle)
	}
	return tasks
}

// TaskListBytes is the bound on lists of tasks that SLURM_BITSTR_LEN sets.
func TaskListBytes(getenv func(string) string) int {
	if bytes, err := strconv.Atoi(getenv("SLURM_BITSTR_LEN")); err == nil && bytes >= 0 {
		return bytes
	}
	return 64
}

// Highest returns the highest job id that the references name. It reads only the number that each
// begins with, since a list of tasks can be costly to parse.
func Highest[Text ~string](references ...Text) (id uint64) {
	for _, reference := range references {
		text := string(reference)
		if end := strings.IndexAny(text, "_+."); end >= 0 {
			text = text[:end]
		}
		if number, err := strconv.ParseUint(text, 10, 64); err == nil {
			id = max(id, number)
		}
	}
	return id
}
