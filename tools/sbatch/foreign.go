package sbatch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/getopt"
)

// A translation turns the directives of another batch system into sbatch's options, as Slurm's sbatch does.
// qsub and bsub give some of the same words their own system's meaning, and so have other tables: here
// walltime=60 is an hour and ncpus is --mincpus, and there they are a minute and the CPUs of a task.
type translation struct {
	args []string
	warn func(format string, args ...any)
}

// foreignArgs returns the options that a script's #PBS and #BSUB lines stand for. What has no
// counterpart earns a warning, because such lines are often left over beside #SBATCH lines.
func foreignArgs(script string, warn func(string, ...any)) ([]string, error) {
	t := translation{warn: warn}
	pbs, err := DirectiveWords(script, "#PBS")
	if err != nil {
		return nil, err
	}
	t.readPBS(pbs)
	bsub, err := DirectiveWords(script, "#BSUB")
	if err != nil {
		return nil, err
	}
	t.readBSUB(bsub)
	return t.args, nil
}

func (t *translation) add(option, value string) { t.args = append(t.args, "--"+option+"="+value) }

func (t *translation) as(option string) func(string) error {
	return func(value string) error { t.add(option, value); return nil }
}

func (t *translation) flag(option string) func(string) error {
	return func(string) error { t.args = append(t.args, "--"+option); return nil }
}

func (t *translation) skip(marker, what string) {
	t.warn("%s %s is ignored: sbatch has nothing like it", marker, what)
}

// read applies the table to one option at a time, so that an unknown one spoils no other.
func (t *translation) read(marker string, table getopt.Table, words []string) {
	for len(words) > 0 {
		size := 1 + slices.IndexFunc(words[1:], func(word string) bool { return len(word) > 1 && word[0] == '-' && !isNumber(word) })
		if size == 0 {
			size = len(words)
		}
		matches, rest, err := table.Parse(words[:size], getopt.StopAtOperand)
		if err != nil || len(rest) > 0 || getopt.Apply(matches, t.warn) != nil {
			t.skip(marker, strings.Join(words[:size], " "))
		}
		words = words[size:]
	}
}

func isNumber(word string) bool { _, err := strconv.Atoi(word); return err == nil }

func (t *translation) readPBS(words []string) {
	const value = "value"
	t.read("#PBS", getopt.Table{
		{Short: 'A', Arg: value, Set: t.as("account")},
		{Short: 'a', Arg: value, Set: t.as("begin")},
		{Short: 'e', Arg: value, Set: t.as("error")},
		{Short: 'h', Set: t.flag("hold")},
		{Short: 'J', Arg: value, Set: t.as("array")},
		{Short: 'j', Arg: value}, // Output and errors are joined unless -e says otherwise.
		{Short: 'l', Arg: value, Set: t.pbsResources},
		{Short: 'M', Arg: value, Set: t.as("mail-user")},
		{Short: 'm', Arg: value, Set: t.pbsMail},
		{Short: 'N', Arg: value, Set: t.as("job-name")},
		{Short: 'o', Arg: value, Set: t.as("output")},
		{Short: 'p', Arg: value, Set: t.as("nice")},
		{Short: 'q', Arg: value, Set: t.as("partition")},
		{Short: 't', Arg: value, Set: t.as("array")},
		{Short: 'V'}, // The whole environment is exported by default.
		{Short: 'v', Arg: value, Set: func(list string) error { t.add("export", "ALL,"+list); return nil }},
		{Short: 'W', Arg: value, Set: t.pbsAttribute},
	}, words)
}

func (t *translation) pbsMail(letters string) error {
	events := strings.NewReplacer("a", "FAIL,", "b", "BEGIN,", "e", "END,", "n", "NONE,").Replace(letters)
	t.add("mail-type", strings.TrimSuffix(events, ","))
	return nil
}

func (t *translation) pbsAttribute(attribute string) error {
	list, found := strings.CutPrefix(attribute, "depend=")
	if !found {
		return fmt.Errorf("unknown attribute %q", attribute)
	}
	t.add("dependency", list)
	return nil
}

// pbsResources reads a list such as "walltime=1:00:00,nodes=2:ppn=4" or "select=2:ncpus=8:mem=4gb".
func (t *translation) pbsResources(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		if limit, found := strings.CutPrefix(item, "walltime="); found {
			t.add("time", limit)
			continue
		}
		for resource := range strings.SplitSeq(item, ":") {
			name, value, _ := strings.Cut(resource, "=")
			if option := pbsResourceOption(name, value); option != "" {
				t.add(option, value)
			} else {
				t.skip("#PBS -l", resource)
			}
		}
	}
	return nil
}

func pbsResourceOption(name, value string) string {
	switch name {
	case "nodes", "select":
		if value != "" && !isNumber(value[:1]) {
			return "nodelist"
		}
		return "nodes"
	case "ppn", "mpiprocs", "mppnppn":
		return "ntasks-per-node"
	case "procs", "mppwidth":
		return "ntasks"
	case "mppdepth", "ompthreads":
		return "cpus-per-task"
	case "ncpus":
		return "mincpus"
	case "mem", "mppmem":
		return "mem"
	case "pmem":
		return "mem-per-cpu"
	case "file":
		return "tmp"
	case "nice":
		return "nice"
	case "gpus", "ngpus", "naccelerators":
		return "gpus-per-node"
	}
	return ""
}

func (t *translation) readBSUB(words []string) {
	const value = "value"
	if i := slices.Index(words, "-cwd"); i >= 0 {
		words[i] = "--cwd"
	}
	t.read("#BSUB", getopt.Table{
		{Long: "cwd", Arg: value, Set: t.as("chdir")},
		{Short: 'e', Arg: value, Set: t.as("error")},
		{Short: 'J', Arg: value, Set: t.as("job-name")},
		{Short: 'M', Arg: value, Set: t.as("mem-per-cpu")},
		{Short: 'm', Arg: value, Set: func(hosts string) error { t.add("nodelist", strings.Join(strings.Fields(hosts), ",")); return nil }},
		{Short: 'n', Arg: value, Set: func(span string) error { t.add("ntasks", span[strings.LastIndex(span, ",")+1:]); return nil }},
		{Short: 'o', Arg: value, Set: t.as("output")},
		{Short: 'q', Arg: value, Set: t.as("partition")},
		{Short: 'W', Arg: value, Set: t.bsubTime},
		{Short: 'x', Set: t.flag("exclusive")},
	}, words)
}

// bsubTime reads [HOURS:]MINUTES.
func (t *translation) bsubTime(limit string) error {
	if strings.Count(limit, ":") == 1 {
		limit += ":00"
	}
	t.add("time", limit)
	return nil
}
