package sbatch

import (
	"errors"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// options are the job's, and those that only sbatch has.
type options struct {
	jobopts.Options
	export, exportFile string
	clusters           string
	// user is whom root submits for.
	user                           string
	wait, parsable, quiet, verbose bool
}

// The options that must be known before the others can be applied.
const (
	optionWrap      = "wrap"
	optionIgnorePBS = "ignore-pbs"
)

func (o *options) table() getopt.Table {
	req := &o.Request
	env := func(name string) []string { return []string{"SBATCH_" + name} }
	clusters := cli.ClustersOption(&o.clusters)
	clusters.Env = append(clusters.Env, "SBATCH_CLUSTERS")
	return slices.Concat(o.Table("SBATCH_"), getopt.Table{
		{Long: optionWrap, Arg: "command", Help: "run this shell command, in place of a script"},
		{Long: "array", Short: 'a', Arg: "indices[%max]", Env: env("ARRAY_INX"), Help: "submit one task for each index, such as 0-99:2%10", Set: o.setArray},
		{Long: "kill-on-invalid-dep", Arg: "yes|no", Help: "cancel the job if its dependency can never be met", Set: o.setKillOnInvalidDep},
		{Long: "requeue", Env: env("REQUEUE"), Help: "let the job be requeued, as when a node fails", Set: getopt.Const(&req.Requeue, new(true))},
		{Long: "no-requeue", Env: env("NO_REQUEUE"), Help: "never requeue the job", Set: getopt.Const(&req.Requeue, new(false))},

		{Long: "input", Short: 'i', Arg: "pattern", Env: env("INPUT"), Help: "read standard input from this file", Set: stream(&req.Input)},
		{Long: "output", Short: 'o', Arg: "pattern", Env: env("OUTPUT"), Help: "write output here, not to slurm-%j.out or slurm-%A_%a.out", Set: stream(&req.Output)},
		{Long: "error", Short: 'e', Arg: "pattern", Env: env("ERROR"), Help: "write standard error here, not with the output", Set: stream(&req.Error)},
		{Long: "open-mode", Arg: "append|truncate", Env: env("OPEN_MODE"), Help: "say what happens to output files that exist", Set: o.setOpenMode},

		{Long: "export", Arg: "ALL|NONE|NIL|list", Env: env("EXPORT"), Help: "choose the variables that the job gets", Set: getopt.String(&o.export)},
		{Long: "export-file", Arg: "file|fd", Help: "take the variables from this file, separated by NUL characters", Set: getopt.String(&o.exportFile)},
		{Long: "get-user-env", Arg: "timeout|mode", Optional: true, Env: env("GET_USER_ENV"), Help: "add the user's login environment; the value has no effect", Set: getopt.Flag(&req.GetUserEnv)},
		{Long: "uid", Arg: "user", Help: "submit as this user (root only)", Set: o.setUser},
		{Long: "gid", Arg: "group", Help: "run with this one of the user's groups (root only)", Set: o.setGroup},

		clusters,
		{Long: optionIgnorePBS, Env: env("IGNORE_PBS"), Help: "pass over #PBS and #BSUB lines"},
		{Long: "test-only", Help: "check the job and estimate its start, without submitting it", Set: getopt.Flag(&req.TestOnly)},
		{Long: "wait", Short: 'W', Env: env("WAIT"), Help: "wait for the job to end, and exit with its status", Set: getopt.Flag(&o.wait)},
		{Long: "parsable", Help: "print only the job's id, and with -M ';cluster'", Set: getopt.Flag(&o.parsable)},
		{Long: "quiet", Short: 'Q', Help: "do not print the job's id", Set: getopt.Flag(&o.quiet)},
		{Long: "verbose", Short: 'v', Env: env("DEBUG"), Help: "list the options in force", Set: getopt.Flag(&o.verbose)},

		{Long: "batch", Arg: "features", Env: env("BATCH"), Ignored: "the script runs on the first of the job's nodes"},
		{Long: "propagate", Arg: "limits", Optional: true, Ignored: "a job has its node's resource limits; call ulimit in the script"},
	}, cli.HelpOptions('h'))
}

func (o *options) setArray(value string) error {
	o.Request.Array = api.Value(value)
	return nil
}

func (o *options) setKillOnInvalidDep(value string) error {
	kill := strings.EqualFold(value, "yes")
	if !kill && !strings.EqualFold(value, "no") {
		return jobspec.Invalid("kill-on-invalid-dep")
	}
	o.Request.KillOnInvalidDep = &kill
	return nil
}

func (o *options) setOpenMode(value string) error {
	var ok bool
	if o.Request.OpenMode, ok = jobspec.ParseOpenMode(value); !ok {
		return jobspec.Invalid("open-mode")
	}
	return nil
}

func stream(pattern *string) func(string) error {
	return func(value string) error {
		if *pattern = value; strings.EqualFold(value, "none") {
			*pattern = os.DevNull
		}
		return nil
	}
}

// setUser only spares others a less clear refusal: it is the token socket that checks for root.
func (o *options) setUser(value string) error {
	if os.Getuid() != 0 {
		return errors.New("--uid only permitted by root user")
	}
	var known bool
	if o.user, known = cli.UserName(value); !known {
		return jobspec.Invalid("uid")
	}
	return nil
}

func (o *options) setGroup(value string) error {
	if os.Getuid() != 0 {
		return errors.New("--gid only permitted by root user")
	}
	if _, err := strconv.ParseUint(value, 10, 32); err != nil {
		if _, err := user.LookupGroup(value); err != nil {
			return jobspec.Invalid("gid")
		}
	}
	o.Request.GID = api.Value(value)
	return nil
}
