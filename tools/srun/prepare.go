package srun

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sluice-hpc/sluice/internal/bounded"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/console"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/layout"
	"github.com/sluice-hpc/sluice/internal/multiprog"
	"github.com/sluice-hpc/sluice/internal/rlimits"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// segment is the stretch of a command line between two colons.
type segment struct {
	matches []getopt.Match
	command []string
}

// prepare reads the command line and the environment, and returns the step's parts.
func prepare(env *cli.Env) ([]*part, error) {
	o := newOptions(env)
	table := o.table()
	segments, err := split(table, env.Args)
	if err != nil {
		return nil, err
	}
	environ := jobenv.Parse(env.Environ())
	// What srun itself does may be said in any segment.
	var common []getopt.Match
	for _, s := range segments {
		common = append(common, slices.DeleteFunc(slices.Clone(s.matches), func(m getopt.Match) bool { return !isCommon(m.Long) })...)
	}
	if id, given := jobopts.Last(common, optionJobID); given && id.Value != environ["SLURM_JOB_ID"] {
		environ.LeaveJob()
	}
	var parts []*part
	var matches []getopt.Match
	for i, s := range segments {
		own := slices.DeleteFunc(s.matches, func(m getopt.Match) bool { return isCommon(m.Long) })
		matches = slices.Concat(jobopts.Carried(matches), own)
		groups, err := groupsOf(own, i)
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			if slices.ContainsFunc(parts, func(p *part) bool { return p.group == group }) {
				return nil, env.Fatalf("Duplicate het groups in single srun not supported")
			}
			if len(parts) > 0 {
				o = newOptions(env)
				table = o.table()
			}
			p := &part{options: o, group: group, environ: environ, limits: map[string]string{}}
			if err := o.read(env, table, environ.InComponent(group), slices.Concat(common, matches), s.command); err != nil {
				return nil, err
			}
			rlimits.Record(p.limits, p.Propagate)
			parts = append(parts, p)
		}
	}
	slices.SortFunc(parts, func(a, b *part) int { return a.group - b.group })
	if first := parts[0]; first.pty {
		if first.terminal = console.Window(); first.terminal == nil {
			env.Errorf("Not using a pseudo-terminal, disregarding --pty option")
		}
	}
	return parts, nil
}

func isCommon(option string) bool {
	switch option {
	case optionJobID, "clusters", "disable-status", "epilog", "immediate", "kill-on-bad-exit", "mpi", "prolog", "pty",
		"quiet", "quit-on-interrupt", "test-only", "uid", "verbose", "wait":
		return true
	}
	return false
}

// split cuts the command line at each colon. A segment without a command runs the next one's.
func split(table getopt.Table, args []string) (segments []segment, err error) {
	for more := true; more; {
		var s segment
		if len(segments) == api.MaxComponents {
			return nil, jobopts.ErrTooManyComponents
		}
		if s.matches, s.command, err = table.Parse(args, getopt.StopAtOperand); err != nil {
			return nil, err
		}
		end := slices.Index(s.command, jobopts.Separator)
		if more = end >= 0; more {
			s.command, args = s.command[:end], s.command[end+1:]
		}
		segments = append(segments, s)
	}
	for i := len(segments) - 2; i >= 0; i-- {
		if len(segments[i].command) == 0 {
			segments[i].command = segments[i+1].command
		}
	}
	return segments, nil
}

// groupsOf returns the components that a segment is for: those of --het-group, or the one at its place.
func groupsOf(matches []getopt.Match, place int) ([]int, error) {
	list, given := jobopts.Last(matches, optionHetGroup)
	if !given {
		return []int{place}, nil
	}
	var groups []int
	set, err := taskset.Parse(list.Value)
	for group := 0; err == nil && group < api.MaxComponents; group++ {
		if set.Contains(uint32(group)) {
			groups = append(groups, group)
		}
	}
	if err != nil || len(groups) == 0 || len(groups) != set.Len() {
		return nil, fmt.Errorf("Invalid --het-group specification: %.40s", list.Value)
	}
	return groups, nil
}

func newOptions(env *cli.Env) *options {
	return &options{Options: jobopts.New(env.Warnf), typed: map[string]bool{}}
}

// read sets the options of one part, through their table, from the variables that it sees and from what was typed.
func (o *options) read(env *cli.Env, table getopt.Table, environ jobenv.Set, typed []getopt.Match, command []string) error {
	o.command = command
	for _, m := range typed {
		o.typed[m.Long] = true
	}
	if err := o.Apply(env, append(jobopts.FromEnv(table, environ), jobopts.Rebind(table, typed)...)); err != nil {
		return err
	}
	if err := o.settleDistribution(environ["SLURM_DIST_PLANESIZE"]); err != nil {
		return jobopts.Failure(env, err)
	}
	if err := o.checkMPI(env); err != nil {
		return err
	}
	if len(command) == 0 {
		if !o.Request.TestOnly {
			return env.Fatalf("No command given to execute.")
		}
		command = []string{env.Name}
	}
	if o.jobID != "" && !o.typed["job-name"] {
		o.Request.Name = "" // It is the job's.
	}
	return cmp.Or(o.checkTogether(), o.readHostFile(environ["SLURM_HOSTFILE"]), o.readPrograms(), o.Complete(env, filepath.Base(command[0])))
}

func (o *options) checkTogether() error {
	switch {
	case o.multiProg && o.bcast.destination != nil:
		return errors.New("--bcast copies one program, so it cannot go with --multi-prog; use sbcast")
	case o.relative != nil && (o.Request.Nodelist != "" || o.Request.Exclude != ""):
		return errors.New("-r,--relative not allowed with -w,--nodelist or -x,--exclude.")
	case o.jobID == "" && o.relative != nil:
		return errors.New("--relative option invalid for job allocation request")
	case o.jobID == "" && o.typed[optionHetGroup]:
		return errors.New("--het-group option invalid for job allocation request")
	case o.typed["overlap"] && o.typed["exclusive"]:
		return errors.New("--exclusive and --overlap are mutually exclusive")
	case o.pty && (o.typed["input"] || o.typed["output"] || o.typed["error"]):
		return errors.New("--input, --output and --error are incompatible with --pty")
	}
	return nil
}

// readHostFile takes the node of each rank from SLURM_HOSTFILE, unless the nodes are given.
func (o *options) readHostFile(path string) error {
	if path == "" || o.Request.Nodelist != "" {
		return nil
	}
	hosts, err := hostlist.ReadFile(path)
	if err != nil {
		return fmt.Errorf("SLURM_HOSTFILE: %w", err)
	}
	o.Request.Nodelist, o.distribution = hostlist.Fold(hosts), cmp.Or(o.distribution, string(layout.Arbitrary))
	return nil
}

func (o *options) readPrograms() error {
	if !o.multiProg || len(o.command) == 0 {
		return nil
	}
	text, err := bounded.ReadFile(o.command[0], multiprog.MaxBytes)
	if err == nil {
		o.programs, err = multiprog.Parse(text)
	}
	if err != nil {
		return fmt.Errorf("Could not read multi_prog config file %s: %w", strconv.Quote(o.command[0]), err)
	}
	if o.Request.Ntasks == 0 && o.Request.NtasksPerNode == 0 && !o.programs.IsOpenEnded() {
		o.Request.Ntasks = o.programs.Tasks()
	}
	return nil
}
