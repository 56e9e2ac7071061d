package foreign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
)

const (
	// dialectVariable chooses between PBS and Grid Engine, where a command cannot tell.
	dialectVariable = "SLUICE_QSUB"
	// server is what follows the number in a PBS job's id.
	server = ".sluice"

	pbsVariables = `export PBS_ENVIRONMENT=PBS_BATCH PBS_JOBNAME="$SLURM_JOB_NAME" PBS_QUEUE="$SLURM_JOB_PARTITION" NCPUS="${SLURM_CPUS_PER_TASK:-1}"
export PBS_JOBID="$SLURM_JOB_ID` + server + `" PBS_NODEFILE="$scratch/nodes"
hosts >"$PBS_NODEFILE"
[ -z "$SLURM_ARRAY_TASK_ID" ] || export PBS_ARRAY_INDEX="$SLURM_ARRAY_TASK_ID" PBS_ARRAYID="$SLURM_ARRAY_TASK_ID" \
	PBS_ARRAY_ID="$SLURM_ARRAY_JOB_ID[]` + server + `" PBS_JOBID="$SLURM_ARRAY_JOB_ID[$SLURM_ARRAY_TASK_ID]` + server + `"`

	gridVariables = `export JOB_ID="${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}" JOB_NAME="$SLURM_JOB_NAME" QUEUE="$SLURM_JOB_PARTITION" NHOSTS="$SLURM_JOB_NUM_NODES"
export NSLOTS="$((${SLURM_NTASKS:-1} * ${SLURM_CPUS_PER_TASK:-1}))" PE_HOSTFILE="$scratch/nodes" SGE_TASK_ID="${SLURM_ARRAY_TASK_ID:-undefined}"
export SGE_TASK_FIRST="${SLURM_ARRAY_TASK_MIN:-undefined}" SGE_TASK_LAST="${SLURM_ARRAY_TASK_MAX:-undefined}" SGE_TASK_STEPSIZE="${SLURM_ARRAY_TASK_STEP:-undefined}"
hosts | uniq -c | awk -v cpus="${SLURM_CPUS_PER_TASK:-1}" -v queue="$QUEUE" '{ print $2, $1 * cpus, queue "@" $2, "UNDEFINED" }' >"$PE_HOSTFILE"`
)

// gridOnly are the options that show a user to be Grid Engine's.
var gridOnly = []string{"-b", "-cwd", "-hold_jid", "-hold_jid_ad", "-pe", "-sync", "-tc", "-terse", "-wd"}

func qsubOptions() []option {
	return append([]option{
		{"-A account", "the account", as("account")},
		{"-P project", "the same", as("account")},
		{"-a time", "start after [[CC]YY]MMDDhhmm[.SS], DDhhmm or hhmm", beginAt},
		{"-b y|n", "the operands are a command, and not a script", adds()},
		{"-cwd", "run in this folder, and not at home", func(j *job, _ []string) (err error) { j.dir, err = os.Getwd(); return err }},
		{"-wd dir", "run in that folder", func(j *job, args []string) (err error) { j.dir, err = filepath.Abs(args[0]); return err }},
		{"-e path", "the file or folder for errors", keeps(func(j *job) *string { return &j.stderr })},
		{"-o path", "the same for output", keeps(func(j *job) *string { return &j.stdout })},
		{"-j oe|eo|y|n", "send errors with the output", func(j *job, args []string) error { j.joined = args[0][:min(len(args[0]), 1)] != "n"; return nil }},
		{"-h", "hold the job", adds("--hold")},
		{"-hold_jid jobs", "wait for these to end, by id or name", holdFor("afterany")},
		{"-hold_jid_ad jobs", "each task waits for that of these arrays to complete", holdFor("aftercorr")},
		{"-J range", "an array, such as 1-10:2", keeps(func(j *job) *string { return &j.array })},
		{"-t range", "the same", keeps(func(j *job) *string { return &j.array })},
		{"-tc count", "how many of its tasks run at once", keeps(func(j *job) *string { return &j.throttle })},
		{"-l resources", "walltime, h_rt, select, nodes, ppn, ncpus, mpiprocs, ompthreads, mem, pmem, h_vmem, mem_free, ngpus, gpus, gpu, host, place=excl and exclusive", resources},
		{"-pe name slots", "that many CPUs: on one node if the name has smp, omp, openmp, shm, share, thread, local or serial in it and not mpi, and else as tasks", parallel},
		{"-M address", "whom to mail", as("mail-user")},
		{"-m abe", "mail on failure, at the beginning and at the end", mailOn},
		{"-N name", "the job's name", keeps(func(j *job) *string { return &j.name })},
		{"-q queue", "the partition", func(j *job, args []string) error { j.set("partition", strings.Split(args[0], "@")[0]); return nil }},
		{"-r y|n", "whether it may be requeued", func(j *job, args []string) error {
			return adds(map[bool]string{true: "--requeue", false: "--no-requeue"}[isYes(args[0])])(j, nil)
		}},
		{"-S shell", "the shell, in place of the script's own", keeps(func(j *job) *string { return &j.shell })},
		{"-sync y|n", "wait for the job, and exit as it did", turnsOn(func(j *job) *bool { return &j.wait })},
		{"-terse", "print only the id", turnsOn(func(j *job) *bool { return &j.terse })},
		{"-V", "pass on the whole environment", turnsOn(func(j *job) *bool { return &j.exportAll })},
		{"-v variables", "pass on NAME or NAME=VALUE, with commas between", variables},
		{"-W attribute", "depend=, block=true and umask=", attribute},
	}, lacking("-c interval", "-k streams", "-p priority", "-R value", "-u users", "-w level", "-now y|n", "-notify", "-hard", "-soft", "-binding strategy", "-shell y|n", "-X")...)
}

// Qsub describes qsub.
func Qsub() *cli.Command {
	return helped(&cli.Command{
		Name:    "qsub",
		Summary: "Submit a script that was written for PBS Pro or Grid Engine.",
		Usage:   []string{"[options] [script [args...]]"},
		Sections: func() []cli.Section {
			return []cli.Section{optionSection(qsubOptions()), {
				Title: "Which scheduler",
				Text: "A job is Grid Engine's if it has `#$` lines and no `#PBS` lines, or an option that only Grid Engine has. `" + dialectVariable + "=ge` or `pbs`\n" +
					"settles it, also for qstat. That decides the reply, where the output goes, and whether the job gets the `PBS_` variables, or `JOB_ID`,\n" +
					"`NSLOTS`, `PE_HOSTFILE` and the `SGE_` ones. For an interactive job, use salloc or srun.",
			}}
		},
		Run: qsub,
	})
}

func qsub(ctx context.Context, env *cli.Env) error {
	table, j := qsubOptions(), &job{env: env}
	typed, operands, err := split(table, env.Args)
	if err != nil {
		return err
	}
	isCommand := slices.Contains(env.Args[:len(env.Args)-len(operands)], "--") ||
		slices.ContainsFunc(typed, func(words []string) bool { return words[0] == "-b" && isYes(words[1]) })
	script, args, err := j.load(operands, isCommand)
	if err != nil {
		return err
	}
	has := func(marker string) bool { return strings.Contains("\n"+script, "\n"+marker+" ") }
	grid := has("#$") && !has("#PBS") || slices.ContainsFunc(typed, func(words []string) bool { return slices.Contains(gridOnly, words[0]) })
	if chosen := env.Getenv(dialectVariable); chosen != "" {
		grid = isGrid(env)
	}
	marker, prefix, variables := "#PBS", "PBS_O_", pbsVariables
	if grid {
		marker, prefix, variables = "#$", "SGE_O_", gridVariables
	}
	here, err := os.Getwd()
	if err = cmp.Or(err, j.read(table, script, marker, typed)); err != nil {
		return err
	}
	host, _ := os.Hostname() // The job can do without.
	for _, pair := range [][2]string{{"WORKDIR", here}, {"HOST", host}, {"HOME", env.Getenv("HOME")}, {"PATH", env.Getenv("PATH")}, {"LOGNAME", env.Getenv("LOGNAME")}} {
		j.export(prefix+pair[0], pair[1])
	}
	j.placeOutput(here, grid)
	id, err := j.submit(ctx, j.wrap(variables, script, args))
	if err != nil {
		return err
	}
	fmt.Fprintln(env.Stdout, j.receipt(id, grid))
	return j.await(ctx, id)
}

func isGrid(env *cli.Env) bool {
	return strings.HasSuffix(strings.ToLower(env.Getenv(dialectVariable)), "ge")
}

func (j *job) load(operands []string, isCommand bool) (script string, args []string, err error) {
	if len(operands) == 0 || operands[0] == "-" {
		j.name = "STDIN"
		script, err = readScript(j.env.Stdin)
		return script, nil, err
	}
	if j.name = filepath.Base(operands[0]); isCommand {
		return `exec "$@"`, operands, nil
	}
	file, err := os.Open(operands[0])
	if err != nil {
		return "", nil, err
	}
	script, err = readScript(file)
	return script, operands[1:], errors.Join(err, file.Close())
}

// placeOutput names the files NAME.oID and NAME.eID. PBS puts them where the job was submitted, and Grid Engine where it runs.
func (j *job) placeOutput(here string, grid bool) {
	j.dir = cmp.Or(j.dir, j.env.Getenv("HOME"), here)
	base, id := here, "%j"
	if grid {
		base = j.dir
	}
	if j.array != "" {
		id = "%A.%a"
	}
	patterns := strings.NewReplacer("%", "%%", "^array_index^", "%a", "$JOB_ID", id[:2], "$TASK_ID", "%a", "$JOB_NAME", "%x", "$USER", "%u", "$HOME", j.env.Getenv("HOME"))
	for letter, path := range map[string]*string{"o": &j.stdout, "e": &j.stderr} {
		given := patterns.Replace((*path)[strings.IndexByte(*path, ':')+1:])
		if *path = given; !filepath.IsAbs(given) {
			*path = filepath.Join(strings.ReplaceAll(base, "%", "%%"), given)
		}
		if info, err := os.Stat(*path); given == "" || strings.HasSuffix(given, "/") || err == nil && info.IsDir() {
			*path = filepath.Join(*path, "%x."+letter+id)
		}
	}
}

func (j *job) receipt(id uint64, grid bool) string {
	tasks := "." + j.array
	if !strings.Contains(tasks, ":") {
		tasks += ":1"
	}
	switch {
	case !grid && j.array != "":
		return fmt.Sprint(id, "[]", server)
	case !grid:
		return fmt.Sprint(id, server)
	case j.terse && j.array != "":
		return fmt.Sprint(id, tasks)
	case j.terse:
		return fmt.Sprint(id)
	case j.array != "":
		return fmt.Sprintf("Your job-array %d%s (%q) has been submitted", id, tasks, j.name)
	}
	return fmt.Sprintf("Your job %d (%q) has been submitted", id, j.name)
}
