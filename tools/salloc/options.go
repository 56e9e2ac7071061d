package salloc

import (
	"cmp"
	"slices"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/signals"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// options are the job's, and those that only salloc has.
type options struct {
	jobopts.Options
	command   []string
	immediate int
	noShell   bool
	// bell is nil unless the user chose.
	bell *bool
	// killSignal is 0 for none, and defaultKill where the kind of session decides.
	killSignal syscall.Signal
}

const defaultKill = -1

func (o *options) table() getopt.Table {
	env := func(name string) []string { return []string{"SALLOC_" + name} }
	table := o.Table("SALLOC_", getopt.Table{
		jobopts.Immediate("SALLOC_", &o.immediate),
		{Long: "no-shell", Help: "run no command, and keep the job until it is cancelled or its time is up", Set: getopt.Flag(&o.noShell)},
		{
			Long: "kill-command", Short: 'K', Arg: "signal", Optional: true, Env: env("KILL_CMD"),
			Help: "signal the command if the job is revoked; by default with HUP on a terminal, and otherwise TERM", Set: o.setKillSignal,
		},
		{Long: "bell", Env: env("BELL"), Help: "ring the terminal's bell when the job starts, even after a short wait", Set: getopt.Const(&o.bell, new(true))},
		{Long: "no-bell", Env: env("NO_BELL"), Help: "never ring the bell", Set: getopt.Const(&o.bell, new(false))},
		{Long: "get-user-env", Arg: "timeout|mode", Optional: true, Ignored: "the command runs here, with the caller's variables"},
		jobopts.X11(),
	})
	jobopts.Find(table, "container").Help = "run the job's steps in this OCI bundle"
	return table
}

func (o *options) setKillSignal(value string) error {
	if value == "" {
		o.killSignal = defaultKill
		return nil
	}
	number, err := signals.Parse(value)
	o.killSignal = syscall.Signal(number)
	return err
}

// prepare returns the job's components, and the options of the first, which also say what salloc itself does.
func prepare(env *cli.Env) (first *options, components []api.JobRequest, err error) {
	typed, command, err := jobopts.ParseComponents(new(options).table(), env.Args, jobopts.IsSeparator)
	if err != nil {
		return nil, nil, err
	}
	var matches []getopt.Match
	for _, own := range typed {
		o := &options{Options: jobopts.New(env.Warnf), command: command}
		table := o.table()
		matches = append(jobopts.Carried(matches), own...)
		if err := o.Apply(env, slices.Concat(jobopts.FromEnv(table, jobenv.Parse(env.Environ())), jobopts.Rebind(table, matches))); err != nil {
			return nil, nil, err
		}
		if first = cmp.Or(first, o); o != first {
			first.noShell, first.Quiet = first.noShell || o.noShell, first.Quiet || o.Quiet
			first.immediate, first.killSignal = cmp.Or(o.immediate, first.immediate), cmp.Or(o.killSignal, first.killSignal)
		}
		name := "interactive"
		if first.noShell {
			name = "no-shell"
		}
		if err := o.Complete(env, name); err != nil {
			return nil, nil, err
		}
		components = append(components, o.Request)
	}
	return first, components, nil
}
