package sbatch

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// call is one use of sbatch, up to the point where it would connect.
type call struct {
	// args and env are split at spaces. header follows the #! line, on standard input.
	args, env, header string
	// want is part of the request as JSON, or of standard error. absent is in neither.
	want, absent string
	status       int
}

func (c call) run(t *testing.T, stdin io.Reader) {
	t.Helper()
	var output strings.Builder
	environ := strings.Fields(c.env)
	command := Command()
	command.Run = func(_ context.Context, env *cli.Env) error {
		_, components, err := prepare(env)
		if err != nil {
			return err
		}
		for i := range components {
			components[i].Script, components[i].SubmitLine = "", ""
		}
		return json.NewEncoder(env.Stdout).Encode(components)
	}
	status := command.Main(t.Context(), &cli.Env{
		Args: strings.Fields(c.args), Stdin: stdin, Stdout: bufio.NewWriter(&output), Stderr: &output,
		Getenv: func(name string) string { return jobenv.Parse(environ)[name] }, Environ: func() []string { return environ },
	})
	got := output.String()
	if status != c.status || !strings.Contains(got, c.want) || (c.absent != "" && strings.Contains(got, c.absent)) {
		t.Errorf("%.300q %q %.300q: status %d, want %d\n   got: %.900s\n  want: %s\nabsent: %s", c.args, c.env, c.header, status, c.status, got, c.want, c.absent)
	}
}

func runAll(t *testing.T, calls []call) {
	t.Helper()
	for _, c := range calls {
		c.run(t, strings.NewReader("#!/bin/sh\n"+c.header))
	}
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestDirectives(t *testing.T) {
	runAll(t, []call{
		{header: "\n# note\n#SBATCH -J 'a # b'\t--comment=x\\ y # -N2", want: `"name":"a # b","comment":"x y"`, absent: "nodes"},
		{header: "  #SBATCH -N2\n##SBATCH -N2\ntrue\n#SBATCH -N2\n", want: `"name":"sbatch"`, absent: "nodes"},
		{header: "#SBATCH --comment '' -J x", want: `"name":"x"`},
		{header: "#SBATCH -J \"a\n", want: "fatal: (stdin): line 2: Unmatched `\"` in [ -J \"a]", status: 1},
		{header: "#SBATCH -J my job", want: "Invalid directive found in batch script: job", status: 255},
		{header: "#SBATCH --time = 5", want: "Invalid --time specification", status: 255},
		{header: "#SBATCH --bogus", want: "unrecognized option '--bogus'", status: 255},
		{header: "#SBATCH -t soon", args: "-t 5", want: "Invalid --time specification", status: 255},
		{header: "#SBATCH -Ja -c3\n#SBATCH hetjob\n#SBATCH -n2", want: `"name":"a","ntasks":2,"chdir"`},
		{header: strings.Repeat("#SBATCH -H\n", maxDirectiveWords+1), want: "more than 10000 words", status: 1},
		{header: "#PBS -N old -l walltime=1:00:00,nodes=2:ppn=4 -m be", want: `"name":"old","nodes":"2","ntasks_per_node":4,"time":"1:00:00"`},
		{header: "#PBS -S /bin/sh -q long", want: "#PBS -S /bin/sh is ignored"},
		{header: "#PBS -N old\n#SBATCH --ignore-pbs", want: `"name":"sbatch"`},
		{header: "#BSUB -J old -n 2,4 -W 1:30 -cwd /tmp", want: `"name":"old","ntasks":4,"time":"1:30:00","chdir":"/tmp"`},
	})
}

// Any words survive being quoted into a directive.
func TestQuotedWordsRoundTrip(t *testing.T) {
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for range 2000 {
		var want []string
		line := "#SBATCH"
		for range random.IntN(4) {
			quote := []string{`"`, `'`}[random.IntN(2)]
			word := make([]byte, random.IntN(6))
			for i := range word {
				word[i] = "a \t#\\'\"$\xc3"[random.IntN(9)]
			}
			want = append(want, string(word))
			line += " " + quote + strings.NewReplacer(`\`, `\\`, quote, `\`+quote).Replace(string(word)) + quote
		}
		if got, err := DirectiveWords(line, "#SBATCH"); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q gave %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestPrecedence(t *testing.T) {
	const header = "#SBATCH -J script -t 10 --mem=1G --no-requeue"
	runAll(t, []call{
		{header: header, env: "SBATCH_JOB_NAME=variable SBATCH_TIMELIMIT=20", args: "-t 30", want: `"name":"variable","mem":"1G","time":"30","requeue":false`},
		{header: header, env: "SBATCH_MEM_PER_NODE=2G SBATCH_REQUEUE= SBATCH_JOB_NAME=", want: `"name":"script","mem":"2G","time":"10","requeue":true`},
		{header: header, env: "SBATCH_REQUEUE=0 SBATCH_MEM_PER_CPU=5", want: `"mem":"1G","time":"10","requeue":false`},
		{header: header, args: "--mem-per-cpu=5", want: "fatal: --mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.", status: 1},
		{env: "SBATCH_MEM_PER_NODE=2G", args: "--mem-per-cpu=5 : -n2", want: `"ntasks":2,"mem":"2G"`},
		{env: "SBATCH_EXCLUSIVE=", want: `"exclusive":true`},
		{env: "SBATCH_EXCLUSIVE=", args: "-s", absent: `"exclusive"`},
	})
}

func TestMailTypesAddUp(t *testing.T) {
	runAll(t, []call{
		{header: "#SBATCH --mail-type=begin\n#SBATCH --mail-type=end", args: "--mail-type=FAIL", want: `"mail_type":"BEGIN,END,FAIL"`},
		{header: "#SBATCH --mail-type=ALL", args: "--mail-type=NONE", absent: "mail_type"},
		{header: "#SBATCH --mail-type=NONE", args: "--mail-type=END", want: `"mail_type":"END"`},
		{args: "--mail-type=END --mail-type=soon", want: "Invalid --mail-type specification", status: 255},
	})
}

func TestOptions(t *testing.T) {
	writeFiles(t, map[string]string{"nodes": "\ufeffn1 n2*3 # spare\r\nn[4-5]", "job.sh": "#!/bin/sh\n", "bom.sh": "\ufeff#!/bin/sh\n"})
	runAll(t, []call{
		{args: "job.sh -t x", want: `"args":["-t","x"]`},
		{args: "-D ../a job.sh", want: `/../a","gid"`},
		{args: "bom.sh", want: "byte order mark", status: 1},
		{args: ".", want: "is a directory", status: 1},
		{args: "--wrap=true job.sh", want: "Script arguments not permitted", status: 1},
		{args: "-Ja -c3 : -Jb -n2", want: `"name":"b","ntasks":2,"chdir"`},
		{args: strings.Repeat("-n1 : ", api.MaxComponents), want: "at most 128 components", status: 255},
		{args: "-F nodes", want: `"nodelist":"n[1-2,2,2,4-5]"`},
		{args: "-x ./nodes", want: `"exclude":"n[1-2,4-5]"`},
		{args: "-F missing", want: "Invalid --nodefile node file", status: 255},
		{args: "-n 99999999999", want: `Invalid numeric value "99999999999" for --ntasks.`, status: 1},
		{args: "-N 2-1", want: "Maximum node count 1 is less than minimum node count 2", status: 255},
		{args: "--begin=now+2hours --deadline=now+1hour", want: "Incompatible begin and deadline", status: 1},
		{args: "--nice -o none", want: `"nice":100`},
		{args: "--priority=0", want: `"hold":true`},
		{args: "--gres=gpu:1 --gpu-bind=closest", want: `"gres":"gpu:1"`},
		{args: "--gpu-bind=far", want: "Invalid --gpu-bind argument: far", status: 255},
		{args: "--bb=x", want: "--bb is not supported", status: 255},
		{env: "SBATCH_CONTAINER_ID=1", want: "--container-id (from SBATCH_CONTAINER_ID) is not supported", status: 255},
		{args: "--contiguous", want: "warning: --contiguous is ignored"},
		{args: "-m plane=2", want: `"SLURM_DISTRIBUTION=plane","SLURM_DIST_PLANESIZE=2"`},
		{args: "--open-mode=append", want: `"SLURM_OPEN_MODE=a"`},
		{env: "SLURM_UMASK=0077", want: `"umask":"0077"`},
	})
}

func TestWhereScriptsAreFound(t *testing.T) {
	files := map[string]string{}
	for _, path := range []string{"both.sh", "here.sh", "work/both.sh", "bin/here.sh", "bin/tool.sh", "bin/work"} {
		files[path] = "#!/bin/sh\n#SBATCH --comment=" + path
	}
	writeFiles(t, files)
	runAll(t, []call{
		{args: "-D work both.sh", want: `"comment":"work/both.sh"`},
		{args: "-D work both.sh", want: `/work/both.sh"`},
		{args: "-D work ./both.sh", want: `"comment":"both.sh"`},
		{args: "-D work here.sh", env: "PATH=bin", want: `"comment":"here.sh"`},
		{args: "tool.sh", env: "PATH=none:bin", want: `"name":"tool.sh","comment":"bin/tool.sh"`},
		{args: "work", env: "PATH=bin", want: `"comment":"bin/work"`},
		{args: "./tool.sh", env: "PATH=bin", want: "Unable to open file ./tool.sh", status: 1},
		{args: "-D work none.sh", env: "PATH=bin", want: "Unable to open file none.sh", status: 1},
	})
}

// A server reads these options, and a few bytes of them may stand for a hundred thousand names.
func TestOverruledHostlistsAreNotExpanded(t *testing.T) {
	allocations := func(times int) float64 {
		words := append(slices.Repeat([]string{"-wn[1-5000]*2", "-xm[1-5000]*2"}, times), "-wa*2", "-xb*2")
		return testing.AllocsPerRun(1, func() {
			if request, _, err := FromOptions(words); err != nil || request.Nodelist != "a,a" || request.Exclude != "b" {
				t.Errorf("got %q and %q, %v", request.Nodelist, request.Exclude, err)
			}
		})
	}
	if few, many := allocations(1), allocations(10); many > few+5000 {
		t.Errorf("%.0f allocations grew to %.0f", few, many)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadingIsBounded(t *testing.T) {
	call{want: "Batch script is larger than the limit of 4194304 bytes", status: 1}.run(t, endless{})
	runAll(t, []call{
		{header: strings.Repeat("\n", api.MaxScriptBytes-len("#!/bin/sh\n")), want: `"name":"sbatch"`},
		{args: "-F /dev/zero", want: "larger than the limit", status: 255},
		{args: "--export-file=/dev/zero", want: "larger than the limit", status: 1},
	})
}

func TestMistakesAreReportedBeforeStandardInputIsRead(t *testing.T) {
	call{args: "--help", want: "Usage: sbatch"}.run(t, nil)
	call{args: "--time=soon", want: "Invalid --time specification", status: 255}.run(t, nil)
}

func TestExitStatus(t *testing.T) {
	done := api.Job{State: api.Completed}
	for want, jobs := range map[int][]api.Job{
		0:  {done, {State: api.Cancelled}},
		1:  {done, {State: api.Timeout, Exit: api.Exit{Signal: 15}}},
		42: {{State: api.Failed, Exit: api.Exit{Code: 42}}, {State: api.NodeFail}, done},
	} {
		if got := ExitStatus(jobs); got != want {
			t.Errorf("%+v: status %d, want %d", jobs, got, want)
		}
	}
}

func TestExportFile(t *testing.T) {
	writeFiles(t, map[string]string{"vars": "B=two\nlines\x00C=\x00"})
	runAll(t, []call{{args: "--export-file=vars", env: "A=1", want: `"env":["B=two\nlines","C=",`}})
}
