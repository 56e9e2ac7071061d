package jobspec

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Updated is a job after "scontrol update job".
type Updated struct {
	Spec api.JobSpec
	// Throttle is an array's new throttle. Zero lifts it.
	Throttle *int
	// Hold is true after Priority=0, and false after an administrator has set another priority.
	Hold *bool
	// NewDependencies means that Spec.Dependencies replace what the job waited for. The caller
	// checks that the jobs exist and form no cycle.
	NewDependencies bool
}

// edit is one Update under way. The draft's who is the job's owner, with the caller's rights.
type edit struct {
	draft
	job    *api.Job
	result Updated
}

// Update applies all of set to a copy of the job's spec, or none of it. The keys are those of
// "scontrol update job", in any letter case. "TimeLimit+" and "TimeLimit-", or a sign before the
// value, change the limit by an amount. who.Groups must be those of the job's owner.
func Update(job *api.Job, set map[string]api.Value, who Who, rules *Rules, now time.Time) (Updated, *api.Error) {
	switch {
	case !who.Admin && !who.Delegate && who.User != job.Owner.User:
		return Updated{}, api.ErrAccessDenied
	case job.State != api.Pending && job.State != api.Running && job.State != api.Suspended:
		return Updated{}, ErrFinished
	case len(set) == 0:
		return Updated{}, ErrNoChanges
	}
	who.Owner = job.Owner
	e := edit{draft: draft{spec: job.Spec, who: who, Rules: rules, now: now}, job: job}
	for _, name := range slices.SortedFunc(maps.Keys(set), compareKeys) {
		if refusal := e.apply(name, string(set[name])); refusal != nil {
			return Updated{}, refusal
		}
	}
	if refusal := e.settle(); refusal != nil {
		return Updated{}, refusal
	}
	e.result.Spec = e.spec
	return e.result, nil
}

// compareKeys goes by the alphabet, which puts the account before the partition that must allow it.
// The QOS must come before that too.
func compareKeys(a, b string) int {
	place := func(name string) string {
		if strings.EqualFold(name, "QOS") {
			return "account qos"
		}
		return strings.ToLower(name)
	}
	return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a, b))
}

func (e *edit) apply(name, value string) *api.Error {
	key, known := findKey(name)
	switch {
	case !known:
		return api.Errorf(api.CodeUnsupported, "Update of this parameter is not supported: %s=%s", clip(name), clip(value))
	case key.only&adminOnly != 0 && !e.who.Admin, key.only&asOwner != 0 && e.who.Delegate:
		return api.ErrAccessDenied
	case key.only&whilePending != 0 && e.job.State != api.Pending:
		return api.ErrJobNotPending
	}
	refusal := key.set(e, value)
	if refusal == errValue {
		return api.Errorf(api.CodeInvalidOption, "Invalid %s value: %s", key.names[0], clip(value))
	}
	return refusal
}

// settle checks what no single key can.
func (e *edit) settle() *api.Error {
	before := &e.job.Spec
	if refusal := checkText(&e.spec); refusal != nil || e.job.State != api.Pending {
		return refusal
	}
	if e.spec.TimeMin != before.TimeMin {
		if refusal := e.checkTimeMin(); refusal != nil {
			return refusal
		}
	} else if exceeds(e.spec.TimeMin, e.spec.TimeLimit) {
		e.spec.TimeMin = e.spec.TimeLimit
	}
	if e.spec.Account != before.Account || e.spec.QOS != before.QOS {
		if refusal := e.setPartitions(strings.Join(e.spec.Partitions, ",")); refusal != nil {
			return refusal
		}
	}
	if e.spec.Account != before.Account || e.spec.QOS != before.QOS || e.spec.Reservation != before.Reservation || !slices.Equal(e.spec.Partitions, before.Partitions) {
		if refusal := e.checkReservation(); refusal != nil {
			return refusal
		}
	}
	if e.spec.Resources == before.Resources && slices.Equal(e.spec.Partitions, before.Partitions) {
		return nil
	}
	if refusal := e.settleResources(); refusal != nil || e.who.Admin {
		return refusal
	}
	return e.checkPartitions(e.checkLimits)
}

// changeTimeLimit lets an owner lower the limit, or raise it to the partition's while the job waits.
func (e *edit) changeTimeLimit(minutes int) *api.Error {
	if !e.who.Admin && exceeds(minutes, e.job.Spec.TimeLimit) {
		allows := func(name string) bool {
			part := e.Site.Partition(name)
			return part != nil && (!exceeds(minutes, part.MaxTime) || e.spec.OverMaxTime)
		}
		if e.job.State != api.Pending || !slices.ContainsFunc(e.spec.Partitions, allows) {
			return api.ErrAccessDenied
		}
	}
	e.spec.TimeLimit = minutes
	return nil
}

func (e *edit) timeLimit(text string) *api.Error {
	sign := 0
	switch {
	case strings.HasPrefix(text, "+"):
		sign, text = 1, text[1:]
	case strings.HasPrefix(text, "-") && text != "-1":
		sign, text = -1, text[1:]
	}
	return e.shiftTimeLimit(sign, text)
}

// shiftTimeLimit adds to the limit, takes from it, or with no sign replaces it.
func (e *edit) shiftTimeLimit(sign int, text string) *api.Error {
	minutes, err := timespec.ParseLimit(text)
	current := e.spec.TimeLimit
	switch {
	case err != nil:
		return errValue
	case sign == 0:
		return e.changeTimeLimit(cmp.Or(minutes, api.Unlimited))
	case minutes == api.Unlimited || current == api.Unlimited || current+sign*minutes > math.MaxInt32:
		return errTimeLimit
	case sign < 0 && minutes >= current:
		return api.Errorf(api.CodeInvalidTimeLimit, "TimeLimit decrement larger than current time limit (%d > %d)", minutes, current)
	}
	return e.changeTimeLimit(current + sign*minutes)
}

func (e *edit) endTime(text string) *api.Error {
	end, ok := parseMoment(text, e.now)
	seconds := end - e.job.StartTime - e.job.SuspendedSeconds
	switch {
	case e.job.State != api.Running:
		return errNotRunning
	case !ok || end < e.now.Unix() || seconds/60 >= math.MaxInt32:
		return errTime
	}
	return e.changeTimeLimit(int(max(1, divideUp(seconds, 60))))
}

func (e *edit) startTime(text string) *api.Error {
	var ok bool
	if e.spec.Begin, ok = parseMoment(text, e.now); !ok {
		return errTime
	}
	return nil
}

func (e *edit) deadline(text string) *api.Error {
	deadline, ok := parseMoment(text, e.now)
	if !ok || (deadline != 0 && deadline < e.now.Unix()) {
		return errTime
	}
	e.spec.Deadline = deadline
	return nil
}

func (e *edit) partition(list string) *api.Error {
	if e.job.State == api.Pending {
		return e.setPartitions(list)
	}
	if list != e.job.Partition {
		return api.ErrJobNotPending
	}
	return nil
}

func (e *edit) nodes(text string) *api.Error {
	if e.job.State == api.Pending {
		return e.setNodes(text)
	}
	if text != strconv.Itoa(e.job.Nodes) {
		return errNotSupported.WithDetail("A running job cannot be resized")
	}
	return nil
}

// cpus sets the job's least number of CPUs, which follows from its tasks.
func (e *edit) cpus(text string) *api.Error {
	least, _, refusal := ParseNodes(text)
	if refusal != nil || least == 0 {
		return errValue
	}
	res := &e.spec.Resources
	res.Tasks = int(divideUp(int64(least), int64(max(1, res.CPUsPerTask))))
	return nil
}

func (e *edit) dependency(text string) *api.Error {
	if refusal := e.setDependencies(text); refusal != nil {
		return refusal
	}
	for _, dependency := range e.spec.Dependencies {
		if dependency.JobID == e.job.JobID && dependency.Task == nil {
			return ErrDependency
		}
	}
	e.result.NewDependencies = true
	return nil
}

func (e *edit) throttle(text string) *api.Error {
	count, ok := parseCount(text, math.MaxInt32)
	if !ok {
		return errValue
	}
	if e.job.Array != nil {
		e.result.Throttle = &count
	}
	return nil
}

func (e *edit) nice(text string) *api.Error {
	nice, err := strconv.Atoi(cmp.Or(text, strconv.Itoa(DefaultNice)))
	switch {
	case err != nil:
		return errValue
	case nice < 0 && !e.who.Admin:
		return api.ErrAccessDenied
	}
	return e.setNice(nice)
}

func (e *edit) priority(text string) *api.Error {
	priority, ok := ParsePriority(text)
	switch {
	case !ok:
		return errValue
	case priority == 0:
	case e.who.Admin:
		e.spec.Priority, e.spec.Nice = priority, 0
	case priority > e.job.Priority:
		return api.ErrAccessDenied
	default:
		return api.Errorf(api.CodeAccessDenied, "Changes to job priority are not persistent, change nice instead")
	}
	e.result.Hold = new(priority == 0)
	return nil
}

func (e *edit) workDir(dir string) *api.Error {
	if dir != "" && !path.IsAbs(dir) {
		dir = path.Join(e.spec.WorkDir, dir)
	}
	return e.setWorkDir(dir)
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
