package jobopts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/sysuser"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// BadOptionStatus is the exit status for an option that cannot be read.
const BadOptionStatus = 255

// maxSubmitLineBytes leaves room for the arguments, which the line repeats.
const maxSubmitLineBytes = api.MaxSpecBytes / 4

// Apply applies matches of o's table, later ones over earlier ones, and checks the result.
func (o *Options) Apply(env *cli.Env, matches []getopt.Match) error {
	matches = WithoutOverruledMemory(matches)
	if err := getopt.Apply(matches, env.Warnf); err != nil {
		return Failure(env, err)
	}
	if o.Verbose {
		list(env, matches)
	}
	err := o.Check()
	if errors.Is(err, jobspec.ErrMemoryConflict) || errors.Is(err, errTasksPerGPU) {
		return env.Fatalf("%v", err)
	}
	return err
}

// Failure gives a bad option the exit status that it has in Slurm.
func Failure(env *cli.Env, err error) error {
	var number *NumberError
	var syntax getopt.SyntaxError
	if errors.As(err, &number) || errors.As(err, &syntax) || errors.As(err, new(cli.Exit)) ||
		errors.Is(err, cli.ErrHelp) || errors.Is(err, cli.ErrUsage) || errors.Is(err, cli.ErrVersion) {
		return err
	}
	env.Errorf("%v", err)
	return cli.Exit(BadOptionStatus)
}

// list prints the last value of each option.
func list(env *cli.Env, matches []getopt.Match) {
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

// Complete adds to the request what comes from this process. name is the job's unless it has one.
func (o *Options) Complete(env *cli.Env, name string) (err error) {
	// Unlike os.Getwd, this never answers with $PWD, whose links a node may lack.
	if o.SubmitDir, err = syscall.Getwd(); err != nil {
		return fmt.Errorf("getcwd failed: %w", err)
	}
	req := &o.Request
	req.Name = cmp.Or(req.Name, name)
	req.Chdir, req.Container = cmp.Or(Absolute(o.SubmitDir, req.Chdir), o.SubmitDir), Absolute(o.SubmitDir, req.Container)
	req.SubmitHost, _ = os.Hostname() // It is only shown.
	req.SubmitLine = strings.Join(append([]string{env.Name}, env.Args...), " ")
	if len(req.SubmitLine) > maxSubmitLineBytes {
		req.SubmitLine = strings.ToValidUTF8(req.SubmitLine[:maxSubmitLineBytes], "") + "..."
	}
	req.Umask = api.Value(cmp.Or(env.Getenv("SLURM_UMASK"), currentUmask()))
	// A token may be another user's, who need not be in this process's group.
	if req.GID == "" && o.User == "" && cmp.Or(env.Getenv(locate.EnvToken), env.Getenv(locate.EnvSlurmToken)) == "" {
		req.GID = api.Value(strconv.Itoa(os.Getgid()))
	}
	return nil
}

// Absolute does not clean the path, since "link/.." is not where it seems to be.
func Absolute(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}

func currentUmask() string {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return strconv.FormatInt(int64(mask), 8)
}

// Origin returns the variables that say where a job came from.
func (o *Options) Origin() map[string]string {
	origin := map[string]string{"SLURM_SUBMIT_DIR": o.SubmitDir, "SLURM_SUBMIT_HOST": o.Request.SubmitHost}
	if priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0); err == nil {
		origin["SLURM_PRIO_PROCESS"] = strconv.Itoa(20 - priority) // The kernel's form of the nice value.
	}
	return origin
}

// Connect logs in as the caller, or for root's --uid as another user.
func (o *Options) Connect(ctx context.Context, env *cli.Env) (*client.Client, error) {
	own, err := env.Connect(ctx)
	if err != nil || o.User == "" {
		return own, err
	}
	defer own.Close()
	token, err := own.Token(ctx, o.User, 0)
	if err != nil {
		return nil, err
	}
	return client.Connect(ctx, client.WithEnv(env.Getenv), client.WithToken(token))
}

// PrintEstimate answers --test-only.
func PrintEstimate(env *cli.Env, plan *api.Estimate) {
	env.Infof("Job %d to start at %s using %d processors on nodes %s in partition %s",
		plan.JobID, timespec.Stamp(plan.StartTime), plan.CPUs, plan.NodeList, plan.Partition)
}

// Status is the exit status that a variable such as SLURM_EXIT_ERROR asks for, or else 1.
func Status(env *cli.Env, variable string) cli.Exit {
	if status, err := strconv.ParseUint(env.Getenv(variable), 10, 8); err == nil && status != 0 {
		return cli.Exit(status)
	}
	return 1
}

// setUser only spares others a less clear refusal: it is the token socket that checks for root.
func (o *Options) setUser(value string) error {
	if os.Getuid() != 0 {
		return errors.New("--uid only permitted by root user")
	}
	var known bool
	if o.User, known = cli.UserName(value); !known {
		return jobspec.Invalid("uid")
	}
	return nil
}

func (o *Options) setGroup(value string) error {
	if os.Getuid() != 0 {
		return errors.New("--gid only permitted by root user")
	}
	if _, err := strconv.ParseUint(value, 10, 32); err != nil && !sysuser.GroupExists(value) {
		return jobspec.Invalid("gid")
	}
	o.Request.GID = api.Value(value)
	return nil
}

// Immediate returns -I for the commands that wait for resources. It stores the seconds in *seconds.
func Immediate(prefix string, seconds *int) getopt.Option {
	return getopt.Option{
		Long: "immediate", Short: 'I', Arg: "seconds", Optional: true, Env: []string{prefix + "IMMEDIATE"},
		Help: "give up unless the resources are free now, or within this time",
		Set:  func(value string) error { return Natural(seconds, "immediate")(cmp.Or(value, "1")) },
	}
}

// Natural returns a Set for a number that may be 0.
func Natural(field *int, option string) func(string) error {
	return func(value string) error {
		number, err := strconv.ParseUint(strings.TrimSpace(value), 10, 31)
		if err != nil {
			return &NumberError{Option: option, Value: value}
		}
		*field = int(number)
		return nil
	}
}

// PrintNotices passes on what the site's job_submit.lua said of a job that it accepted.
func PrintNotices(env *cli.Env, notices []string) {
	for _, notice := range notices {
		env.Infof("%s", notice)
	}
}
