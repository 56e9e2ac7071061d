package sacct

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/structured"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	defaultFormat = "jobid,jobname,partition,account,alloccpus,state,exitcode"
	briefFormat   = "jobid,state,exitcode"
	longFormat    = "jobid,jobidraw,jobname,partition,maxvmsize,maxvmsizenode,maxvmsizetask,avevmsize," +
		"maxrss,maxrssnode,maxrsstask,averss,maxpages,maxpagesnode,maxpagestask,avepages," +
		"mincpu,mincpunode,mincputask,avecpu,ntasks,alloccpus,elapsed,state,exitcode," +
		"avecpufreq,reqcpufreqmin,reqcpufreqmax,reqcpufreqgov,reqmem,consumedenergy," +
		"maxdiskread,maxdiskreadnode,maxdiskreadtask,avediskread,maxdiskwrite,maxdiskwritenode,maxdiskwritetask,avediskwrite," +
		"reqtres,alloctres,tresusageinave,tresusageinmax,tresusageinmaxnode,tresusageinmaxtask," +
		"tresusageinmin,tresusageinminnode,tresusageinmintask,tresusageintot," +
		"tresusageoutmax,tresusageoutmaxnode,tresusageoutmaxtask,tresusageoutave,tresusageouttot"
)

type options struct {
	env *cli.Env
	now time.Time

	// request has the filters that need no more than their own option.
	request            api.HistoryRequest
	jobs               []jobref.Ref
	since, until       time.Time
	minLimit, maxLimit int
	clusters           []string
	allUsers           bool
	// nothing is set by a filter that no job of Sluice's can pass.
	nothing bool

	formats                   []string
	brief, long               bool
	style                     accttable.Style
	data                      structured.Options
	sizes                     memsize.Style
	allocations, expandArrays bool
	expandPatterns, truncate  bool
	verbose                   bool
	localUIDs                 map[string]string
	stored                    api.StoredKind
	// help is set by an option that prints a list in place of jobs.
	help func(io.Writer) error
}

func newOptions(env *cli.Env, now time.Time) *options { return &options{env: env, now: now} }

func (o *options) table() getopt.Table {
	const noFederation = "changes nothing, since a cluster stands alone"
	noCompletionLog := func(string) error { return cli.Failf("Slurm job completion is disabled") }
	return slices.Concat(o.filterOptions(), o.outputOptions(), o.style.Options(), getopt.Table{
		{Long: "helpformat", Short: 'e', Help: "list the fields", Set: getopt.Const(&o.help, writeFieldNames)},
		{Long: "helpstate", Help: "list the states", Set: getopt.Const(&o.help, writeStates)},
		{Long: "helpreason", Help: "list the reasons", Set: getopt.Const(&o.help, writeReasons)},
		{Long: "verbose", Short: 'v', Help: "say which period is searched", Set: getopt.Flag(&o.verbose)},
		{Long: "local", Help: noFederation},
		{Long: "federation", Help: noFederation},
		{Long: "whole-hetjob", Arg: "yes|no", Optional: true, Set: o.setWholeHet,
			Help: "whether any part's id selects all of a heterogeneous job; by default the first part's does"},
		{Long: "completion", Short: 'c', Help: "fails, as where Slurm keeps no completion log", Set: noCompletionLog},
		{Long: "file", Short: 'f', Arg: "file", Help: "fails, as -c does", Set: noCompletionLog},
		{Long: "associations", Short: 'x', Arg: "ids", Refused: "history is not searched by association; use --accounts or --user"},
	}, o.data.Table(o.env), cli.HelpOptions('h'))
}

func (o *options) outputOptions() getopt.Table {
	return getopt.Table{
		{Long: "format", Aliases: []string{"fields"}, Short: 'o', Arg: "fields", Help: "the columns, as Name or Name%width", Set: func(list string) error {
			o.formats = append(o.formats, list)
			return nil
		}},
		{Long: "brief", Short: 'b', Help: "the columns JobID, State and ExitCode", Set: getopt.Flag(&o.brief)},
		{Long: "long", Short: 'l', Help: "the columns on use of resources", Set: getopt.Flag(&o.long)},
		{Long: "allocations", Short: 'X', Help: "leave out steps, and so what they used", Set: getopt.Flag(&o.allocations)},
		{Long: "array", Help: "a line for each task of an array that has not started", Set: getopt.Flag(&o.expandArrays)},
		{Long: "duplicates", Short: 'D', Help: "show earlier attempts of requeued jobs too", Set: getopt.Flag(&o.request.Duplicates)},
		{Long: "truncate", Short: 'T', Help: "cut starts and ends to the period", Set: getopt.Flag(&o.truncate)},
		{Long: "units", Arg: "KMGTP", Help: "print sizes in this unit", Set: o.setUnit},
		{Long: "noconvert", Help: "print sizes in the unit that they are kept in", Set: getopt.Flag(&o.sizes.NoConvert)},
		{Long: "expand-patterns", Help: "fill in %j and the like in StdIn, StdOut and StdErr", Set: getopt.Flag(&o.expandPatterns)},
		{Long: "use-local-uid", Help: "show the uid that a user has on this machine", Set: getopt.Const(&o.localUIDs, map[string]string{})},
		{Long: "batch-script", Short: 'B', Help: "print the scripts of the jobs that -j names", Set: o.setStored(api.StoredScript)},
		{Long: "env-vars", Help: "print the environments of the jobs that -j names", Set: o.setStored(api.StoredEnv)},
	}
}

func (o *options) setUnit(text string) (err error) {
	if o.sizes.Unit, err = memsize.ParseUnit(text); err != nil {
		o.env.Errorf("Invalid unit type '%s'. Possible options are 'KMGTP'", text)
		return o.env.Fatalf("Invalid unit type")
	}
	return nil
}

func (o *options) setStored(kind api.StoredKind) func(string) error {
	return func(string) error {
		if o.stored != "" && o.stored != kind {
			return o.env.Fatalf("Options --batch-script and --env-vars are mutually exclusive")
		}
		o.stored = kind
		return nil
	}
}

func (o *options) parse() error {
	operands, err := o.env.Parse(o.table())
	var syntax getopt.SyntaxError
	switch {
	case errors.As(err, &syntax): // Unlike the other commands, sacct does not point to --help.
		return cli.Failf("%s: %s", o.env.Name, syntax)
	case err != nil:
		return err
	case len(operands) > 0:
		return errors.New("Unknown arguments:\n " + strings.Join(operands, "\n "))
	case o.long && len(o.formats) > 0:
		return o.env.Fatalf("Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.")
	case o.stored != "" && len(o.jobs) == 0:
		what := map[api.StoredKind]string{api.StoredScript: "scripts", api.StoredEnv: "environment"}[o.stored]
		return o.env.Fatalf("When requesting job %s you must also request specific jobs with the '-j' option.", what)
	}
	return o.settlePeriod()
}

func (o *options) columns() ([]field, error) {
	list := strings.Join(o.formats, ",")
	if o.brief {
		list += "," + briefFormat
	}
	if o.long {
		list += "," + longFormat
	}
	if strings.Trim(list, ", ") == "" {
		list = cmp.Or(o.env.Getenv("SACCT_FORMAT"), defaultFormat)
	}
	return accttable.Choose(fields(), list)
}

func writeFieldNames(w io.Writer) error { return accttable.WriteNames(w, fields()) }

func writeStates(w io.Writer) error { return writeLines(w, cli.SplitList(cli.JobStateNames())) }

func writeReasons(w io.Writer) error {
	reasons := append(policy.LimitReasons(), strings.Fields(`AccountNotAllowed BadConstraints BeginTime BurstBufferResources
		BurstBufferStageIn DeadLine Dependency DependencyNeverSatisfied InvalidAccount InvalidQOS JobArrayTaskLimit JobHeldAdmin
		JobHeldUser JobLaunchFailure Licenses MaxMemPerLimit NodeDown NonZeroExitCode OutOfMemory PartitionConfig PartitionDown
		PartitionInactive PartitionNodeLimit PartitionTimeLimit Priority QOSNotAllowed ReqNodeNotAvail Reservation
		ReservationDeleted Resources TimeLimit`)...)
	slices.Sort(reasons)
	return writeLines(w, slices.Insert(reasons, 0, "None"))
}

func writeLines(w io.Writer, lines []string) error {
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}
