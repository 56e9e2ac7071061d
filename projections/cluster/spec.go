package cluster

import (
	"encoding/binary"
	"reflect"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Terms is a job's specification without its name, dependencies and texts. That is all that placing
// it takes, and long runs of jobs have it alike, so they share one.
type Terms = api.JobSpec

// Spec is an api.JobSpec as the fold keeps it, in a fraction of the room. Nothing in it ever changes.
type Spec struct {
	// Only Whole has these. Hiding Terms' empty ones keeps a mistaken read from compiling.
	Comment, AdminComment, WorkDir, Input, Output, Error, Command, SubmitLine, Args struct{}

	*Terms
	Name         string
	Dependencies []api.Dependency
	// texts is the name, the other textFields and then the arguments, each behind its length.
	texts string
}

// textFields are those that tend to differ from one job to the next.
func textFields(s *api.JobSpec) [9]*string {
	return [...]*string{&s.Name, &s.Comment, &s.AdminComment, &s.WorkDir, &s.Input, &s.Output, &s.Error, &s.Command, &s.SubmitLine}
}

// takeTexts moves a specification's texts to the end of packed.
func takeTexts(packed []byte, from *api.JobSpec) []byte {
	pack := func(text string) { packed = append(binary.AppendUvarint(packed, uint64(len(text))), text...) }
	for _, field := range textFields(from) {
		pack(*field)
		*field = ""
	}
	for _, arg := range from.Args {
		pack(arg)
	}
	from.Args = nil
	return packed
}

// cutText undoes one step of takeTexts, and copies nothing.
func cutText(packed string) (text, rest string) {
	length, width := binary.Uvarint([]byte(packed[:min(len(packed), binary.MaxVarintLen32)]))
	return packed[width:][:length], packed[width:][length:]
}

// Whole is the specification as it was given.
func (s *Spec) Whole() api.JobSpec {
	whole, rest := *s.Terms, s.texts
	whole.Dependencies = s.Dependencies
	for _, field := range textFields(&whole) {
		*field, rest = cutText(rest)
	}
	for rest != "" {
		var arg string
		arg, rest = cutText(rest)
		whole.Args = append(whole.Args, arg)
	}
	return whole
}

func (s *Spec) equal(other *Spec) bool {
	return s == other || s.texts == other.texts && sameDependencies(s.Dependencies, other.Dependencies) && sameTerms(s.Terms, other.Terms)
}

func sameTerms(a, b *Terms) bool { return a == b || reflect.DeepEqual(a, b) }

func sameDependencies(a, b []api.Dependency) bool {
	return len(a)+len(b) == 0 || reflect.DeepEqual(a, b)
}

// amend gives a job a changed copy of its specification.
func (s *State) amend(job *Job, change func(*api.JobSpec)) {
	whole := job.Spec.Whole()
	change(&whole)
	job.Spec = s.pool.spec(job.ID, &whole)
}
