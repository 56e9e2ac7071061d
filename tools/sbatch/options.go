package sbatch

import (
	"os"
	"strings"

	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// options are the job's, and those that only sbatch has.
type options struct {
	jobopts.Options
	export, exportFile string
	wait, parsable     bool
}

// The options that must be known before the others can be applied.
const (
	optionWrap      = "wrap"
	optionIgnorePBS = "ignore-pbs"
)

func (o *options) table() getopt.Table {
	req := &o.Request
	env := func(name string) []string { return []string{"SBATCH_" + name} }
	return o.Table("SBATCH_", getopt.Table{
		{Long: optionWrap, Arg: "command", Help: "run this shell command, in place of a script"},
		{Long: "array", Short: 'a', Arg: "indices[%max]", Env: env("ARRAY_INX"), Help: "submit one task for each index, such as 0-99:2%10", Set: o.setArray},
		{Long: "kill-on-invalid-dep", Arg: "yes|no", Help: "cancel the job if its dependency can never be met", Set: o.setKillOnInvalidDep},
		{Long: "requeue", Env: env("REQUEUE"), Help: "let the job be requeued, as when a node fails", Set: getopt.Const(&req.Requeue, new(true))},
		{Long: "no-requeue", Env: env("NO_REQUEUE"), Help: "never requeue the job", Set: getopt.Const(&req.Requeue, new(false))},

		{Long: "input", Short: 'i', Arg: "pattern", Env: env("INPUT"), Help: "read standard input from this file", Set: stream(&req.Input)},
		{Long: "output", Short: 'o', Arg: "pattern", Env: env("OUTPUT"), Help: "write output here, not to slurm-%j.out or slurm-%A_%a.out", Set: stream(&req.Output)},
		{Long: "error", Short: 'e', Arg: "pattern", Env: env("ERROR"), Help: "write standard error here, not with the output", Set: stream(&req.Error)},
		{Long: "open-mode", Arg: "append|truncate", Env: env("OPEN_MODE"), Help: "say what happens to output files that exist", Set: jobopts.OpenMode(&req.OpenMode)},

		o.PropagateOption(),
		{Long: "export", Arg: "ALL|NONE|NIL|list", Env: env("EXPORT"), Help: "choose the variables that the job gets", Set: getopt.String(&o.export)},
		{Long: "export-file", Arg: "file|fd", Help: "take the variables from this file, separated by NUL characters", Set: getopt.String(&o.exportFile)},
		{Long: "get-user-env", Arg: "timeout|mode", Optional: true, Env: env("GET_USER_ENV"), Help: "add the user's login environment; the value has no effect", Set: getopt.Flag(&req.GetUserEnv)},

		{Long: optionIgnorePBS, Env: env("IGNORE_PBS"), Help: "pass over #PBS and #BSUB lines"},
		{Long: "test-only", Help: "check the job and estimate its start, without submitting it", Set: getopt.Flag(&req.TestOnly)},
		{Long: "wait", Short: 'W', Env: env("WAIT"), Help: "wait for the job to end, and exit with its status", Set: getopt.Flag(&o.wait)},
		{Long: "parsable", Help: "print only the job's id, and with -M ';cluster'", Set: getopt.Flag(&o.parsable)},

		{Long: "batch", Arg: "features", Env: env("BATCH"), Ignored: "the script runs on the first of the job's nodes"},
	})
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

func stream(pattern *string) func(string) error {
	return func(value string) error {
		if *pattern = value; strings.EqualFold(value, "none") {
			*pattern = os.DevNull
		}
		return nil
	}
}
