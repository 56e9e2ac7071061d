package foreign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
)

const lsfVariables = `export LSB_JOBID="${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}" LSB_JOBINDEX="${SLURM_ARRAY_TASK_ID:-0}" LSB_JOBNAME="$SLURM_JOB_NAME" LSB_QUEUE="$SLURM_JOB_PARTITION"
export LSB_DJOB_NUMPROC="${SLURM_NTASKS:-1}" LSB_MAX_NUM_PROCESSORS="${SLURM_NTASKS:-1}" LS_SUBCWD="$SLURM_SUBMIT_DIR" LSB_DJOB_HOSTFILE="$scratch/nodes"
hosts >"$LSB_DJOB_HOSTFILE"
export LSB_HOSTS="$(paste -sd ' ' "$LSB_DJOB_HOSTFILE")" LSB_MCPU_HOSTS="$(uniq -c "$LSB_DJOB_HOSTFILE" | awk '{ printf "%s %s ", $2, $1 }')"`

func bsubOptions() []option {
	output := func(mode string, field func(*job) *string) func(*job, []string) error {
		return func(j *job, args []string) error { j.set("open-mode", mode); return keeps(field)(j, args) }
	}
	stdout, stderr := func(j *job) *string { return &j.stdout }, func(j *job) *string { return &j.stderr }
	return append([]option{
		{"-B", "mail at the beginning", adds("--mail-type=BEGIN")},
		{"-N", "mail at the end", adds("--mail-type=END")},
		{"-u address", "whom to mail", as("mail-user")},
		{"-cwd dir", "run in that folder", keeps(func(j *job) *string { return &j.dir })},
		{"-o file", "append the output to it, in place of lsf-ID.out; %J is the id and %I the index", output("append", stdout)},
		{"-oo file", "the same, but replace the file", output("truncate", stdout)},
		{"-e file", "append errors to it, and not to the output", output("append", stderr)},
		{"-eo file", "the same, but replace the file", output("truncate", stderr)},
		{"-i file", "standard input, with %J and %I too", keeps(func(j *job) *string { return &j.stdin })},
		{"-gpu request", "num= GPUs on each node", gpuRequest},
		{"-H", "hold the job", adds("--hold")},
		{"-J name", "the job's name; name[1-10]%2 is an array", nameOrArray},
		{"-K", "wait for the job, and exit as it did", turnsOn(func(j *job) *bool { return &j.wait })},
		{"-M megabytes", "memory for each CPU", func(j *job, args []string) error {
			j.set("mem-per-cpu", strings.TrimSuffix(strings.ToUpper(args[0]), "B"))
			return nil
		}},
		{"-m hosts", "run on these nodes", func(j *job, args []string) error {
			j.set("nodelist", strings.Join(strings.Fields(args[0]), ","))
			return nil
		}},
		{"-n tasks", "so many tasks; of a range, the most", func(j *job, args []string) error {
			j.set("ntasks", args[0][strings.LastIndexByte(args[0], ',')+1:])
			return nil
		}},
		{"-nnodes count", "so many nodes", as("nodes")},
		{"-P project", "the account", as("account")},
		{"-q queue", "the partition", as("partition")},
		{"-R requirement", "rusage[mem=] for each CPU, rusage[ngpus_physical=], span[hosts=1] and span[ptile=]", requirement},
		{"-r", "it may be requeued", adds("--requeue")},
		{"-rn", "it may not", adds("--no-requeue")},
		{"-U reservation", "run in it", as("reservation")},
		{"-W [hours:]minutes", "the time limit", func(j *job, args []string) error {
			j.set("time", args[0]+strings.Repeat(":00", strings.Count(args[0], ":")))
			return nil
		}},
		{"-w condition", "done(), ended(), exit() and started() of ids or names, joined all by && or all by ||", condition},
		{"-x", "take whole nodes", adds("--exclusive")},
	}, lacking("-a name", "-app profile", "-b time", "-c minutes", "-E command", "-G group", "-g group", "-L shell", "-sla class", "-sp priority", "-We minutes")...)
}

// Bsub describes bsub.
func Bsub() *cli.Command {
	return helped(&cli.Command{
		Name:     "bsub",
		Summary:  "Submit a command or a script that was written for LSF. The job gets the LSB_ variables.",
		Usage:    []string{"[options] command [args...]", "[options] <script"},
		Sections: func() []cli.Section { return []cli.Section{optionSection(bsubOptions())} },
		Run:      bsub,
	})
}

func bsub(ctx context.Context, env *cli.Env) error {
	table, j := bsubOptions(), &job{env: env, exportAll: true, name: "bsub"}
	typed, command, err := split(table, env.Args)
	if err != nil {
		return err
	}
	// As in LSF, a shell reads the command's words again.
	script := strings.Join(command, " ")
	if len(command) == 0 {
		script, err = readScript(env.Stdin)
	}
	if err = cmp.Or(err, j.read(table, script, "#BSUB", typed)); err != nil {
		return err
	}
	id, whole := "%j", "%j"
	if j.array != "" {
		id, whole = "%A", "%A_%a"
	}
	patterns := strings.NewReplacer("%J", id, "%I", map[bool]string{true: "%a", false: "0"}[j.array != ""], "%", "%%")
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	j.dir, j.joined = cmp.Or(j.dir, here), j.stderr == ""
	j.stdout, j.stderr = cmp.Or(patterns.Replace(j.stdout), "lsf-"+whole+".out"), patterns.Replace(j.stderr)
	if j.stdin != "" {
		j.set("input", patterns.Replace(j.stdin))
	}
	submitted, err := j.submit(ctx, j.wrap(lsfVariables, script, nil))
	if err != nil {
		return err
	}
	queue := "default queue"
	for _, o := range j.options {
		if name, given := strings.CutPrefix(o, "--partition="); given {
			queue = "queue <" + name + ">"
		}
	}
	fmt.Fprintf(env.Stdout, "Job <%d> is submitted to %s.\n", submitted, queue)
	return j.await(ctx, submitted)
}

func nameOrArray(j *job, args []string) error {
	name, rest, _ := strings.Cut(args[0], "[")
	j.name = name
	j.array, rest, _ = strings.Cut(rest, "]")
	j.throttle = strings.TrimPrefix(rest, "%")
	return nil
}

func gpuRequest(j *job, args []string) error {
	count := "1"
	for item := range strings.SplitSeq(args[0], ":") {
		if number, given := strings.CutPrefix(item, "num="); given {
			count = strings.TrimSuffix(number, "/host")
		} else if item != "-" && item != "j_exclusive=yes" {
			j.skip("-gpu " + item)
		}
	}
	if each, perTask := strings.CutSuffix(count, "/task"); perTask {
		j.set("gpus-per-task", each)
	} else {
		j.set("gpus-per-node", count)
	}
	return nil
}

func requirement(j *job, args []string) error {
	sections := regexp.MustCompile(`(\w+)\[([^\]]*)\]`)
	if rest := strings.TrimSpace(sections.ReplaceAllString(args[0], "")); rest != "" {
		j.skip("-R " + rest)
	}
	for _, section := range sections.FindAllStringSubmatch(args[0], -1) {
		for item := range strings.FieldsFuncSeq(section[2], func(r rune) bool { return r == ':' || r == ',' }) {
			name, value, _ := strings.Cut(strings.TrimSpace(item), "=")
			switch section[1] + " " + name {
			case "rusage mem":
				j.set("mem-per-cpu", strings.TrimSuffix(strings.ToUpper(value), "B"))
			case "rusage ngpus_physical", "rusage ngpus_excl_p":
				j.set("gpus-per-node", value)
			case "span hosts":
				j.set("nodes", value)
			case "span ptile":
				j.set("ntasks-per-node", value)
			default:
				j.skip(fmt.Sprintf("-R %s[%s]", section[1], item))
			}
		}
	}
	return nil
}

func condition(j *job, args []string) error {
	if j.anyOf = strings.Contains(args[0], "||"); j.anyOf && strings.Contains(args[0], "&&") {
		return errors.New("&& and || together have no equivalent")
	}
	for term := range strings.SplitSeq(strings.ReplaceAll(args[0], "||", "&&"), "&&") {
		test, name, called := strings.Cut(strings.TrimSpace(term), "(")
		if !called {
			test, name = "done", test
		}
		kind := map[string]string{"done": "afterok", "ended": "afterany", "exit": "afternotok", "started": "after"}[test]
		if kind == "" || strings.Contains(name, ",") {
			return fmt.Errorf("%.40q has no equivalent", strings.TrimSpace(term))
		}
		j.after = append(j.after, prerequisite{kind, strings.Trim(name, `)"' `)})
	}
	return nil
}
