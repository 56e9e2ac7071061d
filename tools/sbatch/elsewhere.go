package sbatch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// FromScript is FromOptions for a script's #SBATCH lines. The job starts from the user's login environment.
func FromScript(text string) (request api.JobRequest, warnings []string, err error) {
	if refusal := jobspec.CheckScript(text, api.MaxScriptBytes); refusal != nil {
		return request, nil, refusal
	}
	words, err := ownWords(text)
	if err == nil {
		request, warnings, err = FromOptions(words)
	}
	if err != nil {
		return request, nil, api.Errorf(api.CodeInvalidOption, "#SBATCH: %v", err)
	}
	request.Script, request.GetUserEnv = text, request.GetUserEnv || len(request.Env) > 0
	return request, warnings, nil
}

// FromOptions reads sbatch's options on behalf of a user who is somewhere else. It opens no file, and takes
// nothing from this process. Env has only the variables that the options set.
func FromOptions(words []string) (request api.JobRequest, warnings []string, err error) {
	o := readers.Get().(*reader)
	defer readers.Put(o)
	o.options = *newOptions(func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) })
	if err := o.read(words); err != nil {
		return request, nil, err
	}
	job, _ := jobenv.Parse(nil).Exported(o.export)
	if maps.Copy(job, o.StepEnv); len(job) > 0 {
		o.Request.Env = job.Entries()
	}
	return o.Request, warnings, nil
}

// reader keeps the table that is bound to its options, since making one costs more than the rest of a submission.
type reader struct {
	options
	bound getopt.Table
}

var readers = sync.Pool{New: func() any {
	o := new(reader)
	o.bound = o.table()
	return o
}}

func (o *reader) read(words []string) error {
	matches, stray, err := o.bound.Parse(words, getopt.Permute)
	if err != nil {
		return err
	}
	if len(stray) > 0 {
		return fmt.Errorf("%.40q is no option; a heterogeneous job needs sbatch itself", stray[0])
	}
	local := []string{"nodefile", "export-file", "uid", "wait", "wrap", "clusters", "help", "usage", "version"}
	for _, m := range matches {
		if slices.Contains(local, m.Long) || (m.Long == "nodelist" || m.Long == "exclude") && strings.Contains(m.Value, "/") {
			return fmt.Errorf("%s needs sbatch itself", m.Name())
		}
	}
	// Expanding thousands of short hostlists, of which only the last counts, would keep a server busy for minutes.
	for _, option := range []string{"nodelist", "exclude"} {
		if last, given := jobopts.Last(matches, option); given {
			matches = append(slices.DeleteFunc(matches, func(m getopt.Match) bool { return m.Long == option }), last)
		}
	}
	return cmp.Or(getopt.Apply(jobopts.WithoutOverruledMemory(matches), o.Warn), o.Check())
}
