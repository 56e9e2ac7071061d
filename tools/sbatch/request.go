package sbatch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/internal/bounded"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxSubmitLineBytes leaves room for the arguments, which the line repeats.
const maxSubmitLineBytes = api.MaxSpecBytes / 4

var errHetJob = errors.New("heterogeneous jobs (hetjob, or : between options) are not supported yet")

// script is a batch script and where it came from.
type script struct {
	text string
	// name is the job's default name. path is empty unless the script is a file.
	name, path string
	args       []string
	wrapped    bool
}

// prepare reads the command line, the script and the environment, and returns the job.
func prepare(env *cli.Env) (*options, error) {
	o := &options{Options: jobopts.Options{Now: time.Now(), Warn: env.Warnf}}
	table := o.table()
	typed, operands, err := table.Parse(env.Args, getopt.StopAtOperand)
	// A first pass answers --help or a mistake at once, and not after a wait for standard input.
	if err := cmp.Or(tryOut(typed), err); err != nil {
		return nil, optionFailure(env, err)
	}
	source, err := loadScript(typed, operands, env.Stdin)
	if err != nil {
		return nil, err
	}
	typed = append(jobopts.FromEnv(table, env.Environ()), typed...)
	written, err := source.directives(env, table, has(typed, optionIgnorePBS))
	if err != nil {
		return nil, err
	}
	matches := jobopts.WithoutOverruledMemory(append(written, typed...))
	if err := getopt.Apply(matches, env.Warnf); err != nil {
		return nil, optionFailure(env, err)
	}
	if o.verbose {
		listOptions(env, matches)
	}
	if err := o.Check(); errors.Is(err, jobspec.ErrMemoryConflict) {
		return nil, env.Fatalf("%v", err)
	} else if err != nil {
		return nil, err
	}
	return o, o.complete(env, source)
}

// tryOut applies the options to a spare set. It leaves out those that may name a file, since a
// pipe can be read only once.
func tryOut(matches []getopt.Match) error {
	quiet := func(string, ...any) {}
	table := (&options{Options: jobopts.Options{Now: time.Now(), Warn: quiet}}).table()
	var spare []getopt.Match
	for _, m := range matches {
		if !slices.Contains([]string{"nodefile", "nodelist", "exclude"}, m.Long) {
			m.Option = &table[slices.IndexFunc(table, func(option getopt.Option) bool { return option.Long == m.Long })]
			spare = append(spare, m)
		}
	}
	return getopt.Apply(spare, quiet)
}

// optionFailure gives a bad option the exit status that it has in Slurm.
func optionFailure(env *cli.Env, err error) error {
	var number *jobopts.NumberError
	var syntax getopt.SyntaxError
	if errors.As(err, &number) || errors.As(err, &syntax) ||
		errors.Is(err, cli.ErrHelp) || errors.Is(err, cli.ErrUsage) || errors.Is(err, cli.ErrVersion) {
		return err
	}
	env.Errorf("%v", err)
	return cli.Exit(badOptionStatus)
}

func has(matches []getopt.Match, option string) bool {
	return slices.ContainsFunc(matches, func(m getopt.Match) bool { return m.Long == option })
}

func loadScript(typed []getopt.Match, operands []string, stdin io.Reader) (script, error) {
	source := script{name: "sbatch"}
	for _, m := range typed {
		if m.Long == optionWrap {
			source = script{name: "wrap", wrapped: true, text: "#!/bin/sh\n# This script was created by sbatch --wrap.\n\n" + m.Value + "\n"}
		}
	}
	var err error
	switch {
	case len(operands) > 0 && operands[0] == ":":
		return source, errHetJob
	case source.wrapped && len(operands) > 0:
		return source, errors.New("Script arguments not permitted with --wrap option")
	case source.wrapped:
	case len(operands) == 0:
		source.text, err = bounded.Read(stdin, api.MaxScriptBytes)
	default:
		source.path, source.name, source.args = operands[0], filepath.Base(operands[0]), operands[1:]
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

// directives returns the options that the script's header gives.
func (s script) directives(env *cli.Env, table getopt.Table, ignorePBS bool) ([]getopt.Match, error) {
	if s.wrapped {
		return nil, nil
	}
	unreadable := func(err error) error { return env.Fatalf("%s: %v", cmp.Or(s.path, "(stdin)"), err) }
	words, err := directiveWords(s.text, "#SBATCH", "#SLURM ")
	if err != nil {
		return nil, unreadable(err)
	}
	matches, stray, err := table.Parse(words, getopt.StopAtOperand)
	switch {
	case err != nil:
		return nil, err
	case len(stray) > 0 && (strings.EqualFold(stray[0], "hetjob") || strings.EqualFold(stray[0], "packjob")):
		return nil, errHetJob
	case len(stray) > 0:
		// In "--time = 5", the first mistake is the value "=".
		return nil, optionFailure(env, cmp.Or(tryOut(matches), fmt.Errorf("Invalid directive found in batch script: %.200s", stray[0])))
	case has(matches, optionWrap):
		env.Warnf("--wrap is ignored in a script")
	}
	if ignorePBS || has(matches, optionIgnorePBS) {
		return matches, nil
	}
	if words, err = foreignArgs(s.text, env.Warnf); err != nil {
		return nil, unreadable(err)
	}
	foreign, _, err := table.Parse(words, getopt.StopAtOperand)
	return append(matches, foreign...), err
}

// listOptions prints the last value of each option.
func listOptions(env *cli.Env, matches []getopt.Match) {
	values := map[string]string{}
	for _, m := range matches {
		values[m.Long] = cmp.Or(m.Value, "set")
	}
	const rule = "-------------------- --------------------"
	env.Infof("defined options\n" + rule)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env.Infof("%-20s: %s", name, values[name])
	}
	env.Infof(rule + "\nend of defined options")
}

// complete adds to the request what comes from the script and from this process.
func (o *options) complete(env *cli.Env, source script) error {
	// Unlike os.Getwd, this never answers with $PWD, whose links a node may lack.
	cwd, err := syscall.Getwd()
	if err != nil {
		return fmt.Errorf("getcwd failed: %w", err)
	}
	req := &o.Request
	req.Script, req.Args, req.Name = source.text, source.args, cmp.Or(req.Name, source.name)
	req.Chdir = cmp.Or(absolute(cwd, req.Chdir), cwd)
	req.Command = absolute(cwd, source.path)
	req.SubmitHost, _ = os.Hostname() // It is only shown.
	req.SubmitLine = strings.Join(append([]string{env.Name}, env.Args...), " ")
	if len(req.SubmitLine) > maxSubmitLineBytes {
		req.SubmitLine = strings.ToValidUTF8(req.SubmitLine[:maxSubmitLineBytes], "") + "..."
	}
	req.Umask = api.Value(cmp.Or(env.Getenv("SLURM_UMASK"), currentUmask()))
	if req.GID == "" && o.user == "" {
		req.GID = api.Value(strconv.Itoa(os.Getgid()))
	}
	return o.setEnvironment(env, cwd)
}

// absolute does not clean the path, since "link/.." is not where it seems to be.
func absolute(cwd, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(cwd, "/") + "/" + path
}

func currentUmask() string {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return strconv.FormatInt(int64(mask), 8)
}

// setEnvironment chooses the job's variables, and adds those that only sbatch knows. The agent adds
// the ones that follow from the job's spec and allocation.
func (o *options) setEnvironment(env *cli.Env, cwd string) error {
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
	job["SLURM_SUBMIT_DIR"], job["SLURM_SUBMIT_HOST"] = cwd, req.SubmitHost
	if priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0); err == nil {
		job["SLURM_PRIO_PROCESS"] = strconv.Itoa(20 - priority) // The kernel's form of the nice value.
	}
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
