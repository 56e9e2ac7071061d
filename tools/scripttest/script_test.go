package scripttest

import (
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-hpc/sluice/agent/gpu/gputest"
	"github.com/sluice-hpc/sluice/internal/clustertest"
)

// awaitTimeout outlasts a one-minute time limit, which is the shortest that a job can have.
const awaitTimeout = 100 * time.Second

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                "testdata",
		Setup:              setUp,
		Condition:          condition,
		RequireUniqueNames: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"submit":      submit,
			"capture":     capture,
			"await":       await,
			"await-state": awaitState,
			"crash":       onCluster((*clustertest.Cluster).Crash),
			"down":        onCluster((*clustertest.Cluster).Down),
			"up":          onCluster((*clustertest.Cluster).Up),
		},
	})
}

type clusterKey struct{}

func setUp(env *testscript.Env) error {
	t := env.T().(testing.TB)
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(env.WorkDir, name))
		return err == nil
	}
	env.Setenv("PATH", clustertest.Programs(t)+":"+env.Getenv("PATH"))
	if !has("no-cluster") {
		options := clustertest.Options{ClickHouse: has("clickhouse")}
		if has("slurm.conf") {
			options.ConfPath = filepath.Join(env.WorkDir, "slurm.conf")
			if err := placeSiteFiles(env.WorkDir); err != nil {
				return err
			}
		}
		if has("nvml") {
			options.Env = gputest.StandIn(t, filepath.Join(env.WorkDir, "nvml"))
		}
		if programs, _ := filepath.Glob(filepath.Join(env.WorkDir, "sbin/*")); programs != nil {
			options.Env = append(options.Env, "PATH="+filepath.Dir(programs[0])+":"+os.Getenv("PATH"))
			for _, program := range programs {
				if err := os.Chmod(program, 0o755); err != nil {
					return err
				}
			}
		}
		cluster := clustertest.Start(t, options)
		// The cluster must go before the script's folder does.
		env.Defer(cluster.Close)
		env.Values[clusterKey{}] = cluster
		env.Vars = append(env.Vars, cluster.Env()...)
		env.Setenv("STATE", cluster.Dir)
	}
	helpers, errHelpers := filepath.Abs("testdata/bin")
	me, errMe := user.Current()
	if err := errors.Join(errHelpers, errMe); err != nil {
		return err
	}
	env.Setenv("PATH", env.Getenv("PATH")+":"+helpers)
	env.Setenv("HOME", env.WorkDir)
	env.Setenv("USER", me.Username)
	env.Setenv("TZ", "UTC")
	if os.Getuid() != 0 {
		return nil
	}
	// Other users' jobs write here too.
	const likeTmp = 0o777 | os.ModeSticky
	return errors.Join(os.Chmod(filepath.Dir(env.WorkDir), 0o755), os.Chmod(env.WorkDir, likeTmp), os.Chmod(env.Getenv("TMPDIR"), likeTmp))
}

// placeSiteFiles gives the absolute paths that a site's configuration and scripts need.
func placeSiteFiles(work string) error {
	repo, err := filepath.Abs("../..")
	hooks, _ := filepath.Glob(filepath.Join(work, "hooks/*"))
	lua, _ := filepath.Glob(filepath.Join(work, "*.lua"))
	for _, path := range slices.Concat(hooks, lua, []string{filepath.Join(work, "slurm.conf")}) {
		text, errRead := os.ReadFile(path)
		placed := strings.NewReplacer("$WORK", work, "$REPO", repo).Replace(string(text))
		err = errors.Join(err, errRead, os.WriteFile(path, []byte(placed), 0o755), os.Chmod(path, 0o755))
	}
	return err
}

func submit(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: submit VAR ARG...")
	}
	capture(ts, false, append([]string{args[0], "sbatch", "--parsable"}, args[1:]...))
}

func capture(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: capture VAR COMMAND...")
	}
	ts.Check(ts.Exec(args[1], args[2:]...))
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

func await(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) < 2 {
		ts.Fatalf("usage: await REGEXP COMMAND...")
	}
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	deadline := time.Now().Add(awaitTimeout)
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		err := ts.Exec(args[1], args[2:]...)
		if err == nil && pattern.MatchString(ts.ReadFile("stdout")) != negated {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("still waiting after %v (last error: %v)", awaitTimeout, err)
		}
		time.Sleep(pause)
	}
}

func awaitState(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: await-state JOB STATE")
	}
	everyLine := `\A(` + regexp.QuoteMeta(args[1]) + `\n)+\z`
	await(ts, false, []string{everyLine, "squeue", "--noheader", "--states=all", "--jobs", args[0], "--format=%T"})
}

func onCluster(action func(*clustertest.Cluster)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		cluster, ok := ts.Value(clusterKey{}).(*clustertest.Cluster)
		if negated || len(args) > 0 || !ok {
			ts.Fatalf("this command needs a cluster, and takes no ! and no arguments")
		}
		action(cluster)
	}
}
