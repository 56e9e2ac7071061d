// Package foreign has the commands of PBS Pro, Grid Engine and LSF. Each is a thin translation onto sbatch, or onto a query.
package foreign

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/bounded"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/shellword"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/sbatch"
)

// job is a submission as far as it has been translated.
type job struct {
	env *cli.Env
	// options are sbatch's. Of two with one name, the later counts.
	options []string
	// exports are lines of shell.
	exports             []string
	name, shell         string
	stdout, stderr, dir string
	// stdin is bsub's.
	stdin             string
	array, throttle   string
	joined, exportAll bool
	wait, terse       bool
	// after are the terms of a dependency. With anyOf, one is enough.
	after []prerequisite
	anyOf bool
}

// prerequisite names another job by its id or its name.
type prerequisite struct{ kind, job string }

// An option is one of another scheduler's. Without apply it has no equivalent.
type option struct {
	// usage is its name and a word for each argument.
	usage, does string
	apply       func(j *job, args []string) error
}

func (j *job) set(name, value string) { j.options = append(j.options, "--"+name+"="+value) }

func as(name string) func(*job, []string) error {
	return func(j *job, args []string) error { j.set(name, args[0]); return nil }
}

func adds(options ...string) func(*job, []string) error {
	return func(j *job, _ []string) error { j.options = append(j.options, options...); return nil }
}

func keeps(field func(*job) *string) func(*job, []string) error {
	return func(j *job, args []string) error { *field(j) = args[0]; return nil }
}

// turnsOn reads y or n, if the option has an argument.
func turnsOn(field func(*job) *bool) func(*job, []string) error {
	return func(j *job, args []string) error { *field(j) = len(args) == 0 || isYes(args[0]); return nil }
}

func isYes(word string) bool { return strings.HasPrefix(strings.ToLower(word), "y") }

func lacking(usages ...string) (options []option) {
	for _, usage := range usages {
		options = append(options, option{usage: usage})
	}
	return options
}

// split takes the options from the front of some words.
func split(table []option, words []string) (taken [][]string, rest []string, err error) {
	for len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' {
		if words[0] == "--" {
			return taken, words[1:], nil
		}
		o := find(table, words[0])
		if o == nil {
			// PBS lets a letter's value follow at once, as in -lwalltime=1:00.
			if o = find(table, words[0][:2]); o == nil || !strings.Contains(words[0], "=") {
				return nil, nil, fmt.Errorf("unknown option %.40s", words[0])
			}
			words = slices.Concat([]string{words[0][:2], words[0][2:]}, words[1:])
		}
		size := len(strings.Fields(o.usage))
		if len(words) < size {
			return nil, nil, fmt.Errorf("expected %s", o.usage)
		}
		taken, words = append(taken, words[:size]), words[size:]
	}
	return taken, words, nil
}

func find(table []option, name string) *option {
	if i := slices.IndexFunc(table, func(o option) bool { return strings.Fields(o.usage)[0] == name }); i >= 0 {
		return &table[i]
	}
	return nil
}

// read applies a script's directives, and then what was typed.
func (j *job) read(table []option, script, marker string, typed [][]string) error {
	words, err := sbatch.DirectiveWords(script, marker)
	if err != nil {
		return err
	}
	written, stray, err := split(table, words)
	if err != nil {
		return fmt.Errorf("%s: %w", marker, err)
	} else if len(stray) > 0 {
		return fmt.Errorf("%s: %.40q is not an option", marker, stray[0])
	}
	for _, words := range slices.Concat(written, typed) {
		if o := find(table, words[0]); o.apply == nil {
			j.skip(strings.Join(words, " "))
		} else if err := o.apply(j, words[1:]); err != nil {
			return fmt.Errorf("%s: %w", words[0], err)
		}
	}
	return nil
}

func (j *job) skip(what string) { j.env.Warnf("%s has no equivalent, and is ignored", what) }

func (j *job) export(name, value string) {
	j.exports = append(j.exports, "export "+shellword.Quote(name+"="+value))
}

func readScript(r io.Reader) (string, error) {
	text, err := bounded.Read(r, api.MaxScriptBytes)
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n"), err
}

// wrap returns a batch script that sets the other scheduler's variables, and then runs the user's.
func (j *job) wrap(variables, script string, args []string) string {
	command := []string{cmp.Or(j.shell, "/bin/sh")}
	if first, _, _ := strings.Cut(script, "\n"); j.shell == "" && strings.HasPrefix(first, "#!") {
		command = strings.Fields(first[2:])
	}
	for i := range command {
		command[i] = shellword.Quote(command[i])
	}
	command = append(command, `"$scratch/script"`)
	for _, arg := range args {
		command = append(command, shellword.Quote(arg))
	}
	end := fmt.Sprintf("END_%x", sha256.Sum256([]byte(script)))
	return strings.Join(slices.Concat([]string{
		"#!/bin/sh", "unset SLURM_EXPORT_ENV", "scratch=$(mktemp -d) || exit", `trap 'rm -rf "$scratch"' EXIT`, "trap : TERM",
		`hosts() { sluice scontrol show hostnames | awk -v each="$SLURM_TASKS_PER_NODE" '` + repeatHosts + `'; }`,
		variables,
	}, j.exports, []string{`cat >"$scratch/script" <<'` + end + "'", strings.TrimSuffix(script, "\n"), end, strings.Join(command, " "), ""}), "\n")
}

// repeatHosts prints each host once for each of its tasks, which are given as in "2(x3),1".
const repeatHosts = `BEGIN { n = split(each, runs, ","); for (i = 1; i <= n; i++) { split(runs[i], r, /[(x)]+/); for (k = 0; k < (r[2] ? r[2] : 1); k++) tasks[++h] = r[1] } }
	{ for (k = 0; k < tasks[NR]; k++) print }`

// submit returns the new job's id.
func (j *job) submit(ctx context.Context, wrapper string) (uint64, error) {
	dependency, err := j.dependency(ctx)
	if err != nil {
		return 0, err
	}
	args := append(j.options, "--parsable", "--ignore-pbs", "--job-name="+j.name, "--chdir="+j.dir, "--output="+j.stdout) //nolint:gocritic // The job is done with.
	for name, value := range map[string]string{"dependency": dependency, "array": j.array} {
		if value != "" {
			args = append(args, "--"+name+"="+value)
		}
	}
	if j.array != "" && j.throttle != "" {
		args = append(args, "--array="+j.array+"%"+j.throttle)
	}
	if !j.joined {
		args = append(args, "--error="+j.stderr)
	}
	if !j.exportAll {
		args = append(args, "--export=NONE")
	}
	var printed strings.Builder
	inner := *j.env
	inner.Args, inner.Stdin, inner.Stdout = args, strings.NewReader(wrapper), bufio.NewWriter(&printed)
	if err := cmp.Or(sbatch.Command().Run(ctx, &inner), inner.Stdout.Flush()); err != nil {
		return 0, err
	}
	return strconv.ParseUint(strings.TrimSpace(printed.String()), 10, 64)
}

// dependency looks up the jobs that are given by name, among the user's own.
func (j *job) dependency(ctx context.Context) (string, error) {
	var terms []string
	for _, p := range j.after {
		if id, isID := jobID(p.job); isID {
			// A range stands for its array, since it is how qsub -terse names one.
			whole, _, _ := strings.Cut(string(id), "_[")
			terms = append(terms, p.kind+":"+whole)
			continue
		}
		jobs, err := listJobs(ctx, j.env, api.JobFilter{Names: []string{p.job}}, true)
		if err != nil {
			return "", err
		} else if len(jobs) == 0 {
			return "", fmt.Errorf("you have no job named %.40q", p.job)
		}
		for i := range jobs {
			terms = append(terms, fmt.Sprint(p.kind, ":", family(&jobs[i])))
		}
	}
	return strings.Join(slices.Compact(terms), map[bool]string{true: "?", false: ","}[j.anyOf]), nil
}

// await ends as the job did, if the user asked to wait for it.
func (j *job) await(ctx context.Context, id uint64) error {
	if !j.wait {
		return nil
	}
	conn, err := j.env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := j.env.Stdout.Flush(); err != nil {
		return err
	}
	jobs, err := conn.Wait(ctx, id)
	if err != nil {
		return err
	}
	return cli.Exit(sbatch.ExitStatus(jobs))
}

func optionSection(table []option) cli.Section {
	section := cli.Section{Title: "Options and directives", Header: []string{"Option", "Effect"}}
	var lacks []string
	for _, o := range table {
		if o.apply == nil {
			lacks = append(lacks, "`"+strings.Fields(o.usage)[0]+"`")
		} else {
			section.Rows = append(section.Rows, []string{o.usage, o.does})
		}
	}
	section.Text = "These have no equivalent, and are ignored with a warning: " + strings.Join(lacks, ", ") + ". Any other is an error."
	return section
}

// helped gives a command with options of its own kind Sluice's --help.
func helped(command *cli.Command) *cli.Command {
	run := command.Run
	command.Options = func() getopt.Table { return cli.HelpOptions(0) }
	command.Run = func(ctx context.Context, env *cli.Env) error {
		if len(env.Args) == 1 && slices.Contains([]string{"--help", "--usage", "--version"}, env.Args[0]) {
			return env.ParseOptions(command.Options())
		}
		return run(ctx, env)
	}
	return command
}
