package sbatch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/bounded"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/rlimits"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// script is a batch script and where it came from.
type script struct {
	text string
	// name is the job's default name. path is empty unless the script is a file.
	name, path string
	args       []string
	wrapped    bool
}

func newOptions(warn func(string, ...any)) *options {
	return &options{Options: jobopts.New(warn)}
}

// prepare reads the command line, the script and the environment. It returns the job's components,
// and the options of the first, which also say what sbatch itself does.
func prepare(env *cli.Env) (*options, []api.JobRequest, error) {
	first := newOptions(env.Warnf)
	table := first.table()
	typed, operands, err := jobopts.ParseComponents(table, env.Args, jobopts.IsSeparator)
	allTyped := slices.Concat(typed...)
	// A first pass answers --help or a mistake at once, and not after a wait for standard input.
	if err := cmp.Or(first.tryOut(allTyped), err); err != nil {
		return nil, nil, jobopts.Failure(env, err)
	}
	source, err := loadScript(env, allTyped, operands)
	if err != nil {
		return nil, nil, err
	}
	inherited := jobopts.FromEnv(table, jobenv.Parse(env.Environ()))
	written, err := source.directives(env, first, table, has(inherited, optionIgnorePBS) || has(allTyped, optionIgnorePBS))
	if err != nil {
		return nil, nil, err
	}
	components := make([]api.JobRequest, max(len(typed), len(written)))
	var matches []getopt.Match
	for i := range components {
		o := first
		matches = slices.Concat(jobopts.Carried(matches), at(written, i), inherited, at(typed, i))
		if i > 0 {
			o = newOptions(env.Warnf)
			matches = jobopts.Rebind(o.table(), matches)
		}
		if err := o.Apply(env, matches); err != nil {
			return nil, nil, err
		}
		if err := o.complete(env, source); err != nil {
			return nil, nil, err
		}
		components[i] = o.Request
		first.wait, first.parsable, first.Quiet = first.wait || o.wait, first.parsable || o.parsable, first.Quiet || o.Quiet
		first.Request.TestOnly = first.Request.TestOnly || o.Request.TestOnly
	}
	err = first.setEnvironment(env)
	components[0] = first.Request
	return first, components, err
}

func at(components [][]getopt.Match, i int) []getopt.Match {
	if i >= len(components) {
		return nil
	}
	return components[i]
}

func has(matches []getopt.Match, option string) bool {
	_, found := jobopts.Last(matches, option)
	return found
}

// tryOut applies the options to o, which has had none yet, and then undoes that. It leaves out those that
// may name a file, since a pipe can be read only once.
func (o *options) tryOut(matches []getopt.Match) error {
	defer func(blank options) { *o = blank }(*o)
	o.Warn = func(string, ...any) {}
	harmless := slices.DeleteFunc(slices.Clone(matches), func(m getopt.Match) bool {
		return m.Long == "nodefile" || m.Long == "nodelist" || m.Long == "exclude"
	})
	return getopt.Apply(harmless, o.Warn)
}

func loadScript(env *cli.Env, typed []getopt.Match, operands []string) (script, error) {
	source := script{name: "sbatch"}
	for _, m := range typed {
		if m.Long == optionWrap {
			source = script{name: "wrap", wrapped: true, text: "#!/bin/sh\n# This script was created by sbatch --wrap.\n\n" + m.Value + "\n"}
		}
	}
	var err error
	switch {
	case source.wrapped && len(operands) > 0:
		return source, errors.New("Script arguments not permitted with --wrap option")
	case source.wrapped:
	case len(operands) == 0:
		source.text, err = bounded.Read(env.Stdin, api.MaxScriptBytes)
	default:
		chdir, _ := jobopts.Last(typed, "chdir")
		source.path, source.name, source.args = findScript(operands[0], chdir.Value, env.Getenv("PATH")), filepath.Base(operands[0]), operands[1:]
		source.text, err = bounded.ReadFile(source.path, api.MaxScriptBytes)
	}
	switch {
	case errors.Is(err, bounded.ErrTooLarge):
		return source, fmt.Errorf("Batch script is larger than the limit of %d bytes", api.MaxScriptBytes)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return source, fmt.Errorf("Unable to open file %s", source.path)
	case err != nil:
		return source, fmt.Errorf("Unable to read the batch script: %w", err)
	}
	if refusal := jobspec.CheckScript(source.text, api.MaxScriptBytes); refusal != nil {
		return source, refusal
	}
	return source, nil
}

// findScript looks in the folder of --chdir, in the current one and along PATH, unless the name says where it is.
func findScript(name, chdir, searchPath string) string {
	if strings.HasPrefix(name, ".") || filepath.IsAbs(name) {
		return name
	}
	for _, dir := range slices.Concat([]string{chdir, ""}, filepath.SplitList(searchPath)) {
		path := name
		if dir != "" {
			path = jobopts.Absolute(dir, name)
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return name
}

// directives returns the options that the script's header gives to each component.
func (s script) directives(env *cli.Env, o *options, table getopt.Table, ignorePBS bool) ([][]getopt.Match, error) {
	if s.wrapped {
		return nil, nil
	}
	unreadable := func(err error) error { return env.Fatalf("%s: %v", cmp.Or(s.path, "(stdin)"), err) }
	words, err := ownWords(s.text)
	if err != nil {
		return nil, unreadable(err)
	}
	components, stray, err := jobopts.ParseComponents(table, words, func(word string) bool {
		return strings.EqualFold(word, "hetjob") || strings.EqualFold(word, "packjob")
	})
	matches := slices.Concat(components...)
	switch {
	case err != nil:
		return nil, err
	case len(stray) > 0:
		// In "--time = 5", the first mistake is the value "=".
		return nil, jobopts.Failure(env, cmp.Or(o.tryOut(matches), fmt.Errorf("Invalid directive found in batch script: %.200s", stray[0])))
	case has(matches, optionWrap):
		env.Warnf("--wrap is ignored in a script")
	}
	if ignorePBS || has(matches, optionIgnorePBS) {
		return components, nil
	}
	if words, err = foreignArgs(s.text, env.Warnf); err != nil {
		return nil, unreadable(err)
	}
	foreign, _, err := table.Parse(words, getopt.StopAtOperand)
	components[0] = append(components[0], foreign...)
	return components, err
}

// complete adds to the request what comes from the script and from this process.
func (o *options) complete(env *cli.Env, source script) error {
	err := o.Complete(env, source.name)
	o.Request.Script, o.Request.Args, o.Request.Command = source.text, source.args, jobopts.Absolute(o.SubmitDir, source.path)
	return err
}

// setEnvironment chooses the job's variables, and adds those that only sbatch knows. The agent adds
// the ones that follow from the job's spec and allocation.
func (o *options) setEnvironment(env *cli.Env) error {
	own := jobenv.Parse(env.Environ())
	if o.exportFile != "" {
		var err error
		if own, err = readExportFile(o.exportFile); err != nil {
			return err
		}
	}
	req := &o.Request
	job, login := own.Exported(o.export)
	req.GetUserEnv = req.GetUserEnv || login
	if o.export != "" && !strings.EqualFold(o.export, "ALL") {
		job["SLURM_EXPORT_ENV"] = o.export // So that the job's steps export the same.
	}
	maps.Copy(job, o.StepEnv)
	maps.Copy(job, o.Origin())
	job.AddLauncherOptions()
	rlimits.Record(job, o.Propagate)
	if req.OpenMode != "" {
		job["SLURM_OPEN_MODE"] = req.OpenMode[:1]
	}
	if req.GetUserEnv {
		job["SLURM_GET_USER_ENV"] = "1"
	}
	req.Env = job.Entries()
	if refusal := jobspec.CheckEnv(req.Env); refusal != nil {
		return refusal
	}
	return nil
}
