// Package jobspec turns what users ask for into job specs, or refuses it in Slurm's words. It does
// no I/O and reads no clock.
package jobspec

import (
	"cmp"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	defaultName  = "sbatch"
	defaultUmask = 0o022

	// MailWarning is among the warnings for a job that asks for mail where none is sent.
	MailWarning = "--mail-type is recorded, but this cluster has no MailProg"
)

// Who is the user who asks.
type Who struct {
	api.Owner
	Home string
	// Groups are the names of all of the user's groups.
	Groups []string
	// Admin gives an operator's rights over the job. Delegate says that the job is someone else's, and that
	// they may not act as that user.
	Admin, Delegate bool
}

// Valid is a job that the cluster can take.
type Valid struct {
	Spec  api.JobSpec
	Array *api.ArraySpec
	// Tasks is how many jobs this makes: the size of the array, or 1.
	Tasks    int
	Warnings []string
}

// draft is a spec on its way through Validate or Update, which share its setters.
type draft struct {
	spec api.JobSpec
	who  Who
	*Rules
	now      time.Time
	warnings []string
}

// spareDrafts keep a burst of submissions from making a kilobyte of garbage for each.
var spareDrafts = sync.Pool{New: func() any { return new(draft) }}

func (d *draft) warn(warning string) { d.warnings = append(d.warnings, warning) }

// given passes an option to its setter, unless it was left out.
func given(set func(string) *api.Error, value api.Value) *api.Error {
	if value == "" {
		return nil
	}
	return set(string(value))
}

// Validate checks a request and fills in its defaults. It leaves two things to the caller: the GID,
// and whether the jobs that dependencies name exist.
func Validate(req *api.JobRequest, who Who, rules *Rules, now time.Time) (Valid, *api.Error) {
	site := rules.Site
	maxScript := min(cmp.Or(site.Config.MaxScriptSize, api.MaxScriptBytes), api.MaxScriptBytes)
	if refusal := cmp.Or(checkWork(req, maxScript), CheckEnv(req.Env)); refusal != nil {
		return Valid{}, refusal
	}
	d := spareDrafts.Get().(*draft)
	defer spareDrafts.Put(d)
	*d = draft{who: who, Rules: rules, now: now}
	if refusal := d.read(req); refusal != nil {
		return Valid{}, refusal
	}
	array, tasks, refusal := parseArray(string(req.Array), site.Config)
	if refusal != nil {
		return Valid{}, refusal
	}
	refusal = d.checkPartitions(func(part *placement.Partition) *api.Error {
		// As in Slurm, a held job need not fit yet: it can be changed before its release.
		if refusal := d.checkLimits(part); refusal != nil || (req.Hold && !req.TestOnly) {
			return refusal
		}
		return d.checkNodes(part)
	})
	if refusal != nil {
		return Valid{}, refusal
	}
	return Valid{Spec: d.spec, Array: array, Tasks: tasks, Warnings: d.warnings}, nil
}

// Unattended is the client of an interactive job that lasts with nobody listening, as with salloc --no-shell.
const Unattended = "unattended"

// checkWork makes sure that a job has a script or a client, and not both.
func checkWork(req *api.JobRequest, maxScript int) *api.Error {
	switch {
	case req.Client == "":
		return CheckScript(req.Script, maxScript)
	case req.Script != "" || req.Array != "":
		return api.Errorf(api.CodeInvalidOption, "an interactive job has no script, and cannot be an array")
	}
	return api.CheckClient(req.Client)
}

func (d *draft) read(req *api.JobRequest) *api.Error {
	d.spec = api.JobSpec{
		Name: cmp.Or(req.Name, defaultName), Reservation: req.Reservation, Comment: req.Comment, MailUser: req.MailUser,
		Input: req.Input, Output: req.Output, Error: req.Error,
		Umask: defaultUmask, GetUserEnv: req.GetUserEnv, Args: req.Args,
		Requeue: chosen(req.Requeue, d.Site.Config.JobRequeue) && req.Client == "",
		Client:  req.Client, Container: req.Container, Pilot: req.Pilot,
		KillOnInvalidDep: chosen(req.KillOnInvalidDep, d.Site.Config.KillInvalidDepend),
		Command:          req.Command, SubmitLine: req.SubmitLine, SubmitHost: req.SubmitHost,
	}
	d.setAccount(req.Account)
	partitions := req.Partition
	if r := reserve.Find(d.Reservations, req.Reservation); r != nil {
		partitions = cmp.Or(partitions, r.Partition)
	}
	d.setQOS(req.QOS, partitions)
	if refusal := d.setPartitions(partitions); refusal != nil {
		return refusal
	}
	if refusal := cmp.Or(
		d.readResources(req),
		d.readTimes(req),
		d.setLicenses(req.Licenses),
		d.setDependencies(string(req.Dependency)),
		d.setNice(req.Nice),
		d.setWorkDir(cmp.Or(req.Chdir, d.who.Home, "/")),
		given(d.setSubmitPriority, req.Priority),
		given(d.setSignal, req.Signal),
		given(d.setUmask, req.Umask),
		given(d.setOpenMode, api.Value(req.OpenMode)),
		given(d.setMailType, api.Value(req.MailType)),
		given(d.setSwitches, req.Switches),
		d.setWCKey(req.WCKey),
		d.checkReservation(),
	); refusal != nil {
		return refusal
	}
	return checkText(&d.spec)
}

func chosen(choice *bool, otherwise bool) bool {
	if choice == nil {
		return otherwise
	}
	return *choice
}

func (d *draft) readTimes(req *api.JobRequest) *api.Error {
	d.spec.TimeLimit = d.defaultTimeLimit()
	if refusal := cmp.Or(given(d.setTimeLimit, req.Time), given(d.setTimeMin, req.TimeMin)); refusal != nil {
		return refusal
	}
	var ok bool
	if d.spec.Begin, ok = parseMoment(string(req.Begin), d.now); !ok {
		return Invalid("begin")
	}
	if d.spec.Deadline, ok = parseMoment(string(req.Deadline), d.now); !ok {
		return Invalid("deadline")
	}
	if d.spec.Deadline != 0 && d.spec.Deadline < max(d.now.Unix(), d.spec.Begin) {
		return errTimeLimit
	}
	return d.checkTimeMin()
}

func (d *draft) setTimeLimit(text string) *api.Error {
	minutes, err := timespec.ParseLimit(text)
	if err != nil {
		return Invalid("time")
	}
	d.spec.TimeLimit = cmp.Or(minutes, api.Unlimited)
	return nil
}

func (d *draft) setTimeMin(text string) *api.Error {
	minutes, err := timespec.ParseLimit(text)
	if err != nil {
		return Invalid("time-min")
	}
	d.spec.TimeMin = max(minutes, 0)
	return nil
}

func (d *draft) checkTimeMin() *api.Error {
	if exceeds(d.spec.TimeMin, d.spec.TimeLimit) {
		return errTimeMin
	}
	return nil
}

func (d *draft) setNice(nice int) *api.Error {
	if nice < -MaxNice || nice > MaxNice || (nice < 0 && !d.who.Admin) {
		return errNice
	}
	d.spec.Nice = nice
	return nil
}

func (d *draft) setSubmitPriority(text string) *api.Error {
	priority, ok := ParsePriority(text)
	switch {
	case !ok:
		return Invalid("priority")
	case priority == 0:
		return Invalid("priority").WithDetail("To submit a job with no priority, hold it")
	case d.who.Admin:
		d.spec.Priority = priority
	default:
		d.warn("--priority is for administrators, and is ignored")
	}
	return nil
}

func (d *draft) setWorkDir(dir string) *api.Error {
	if !path.IsAbs(dir) {
		return api.Errorf(api.CodeInvalidOption, "The working directory %q is not an absolute path", clip(dir))
	}
	d.spec.WorkDir = dir
	return nil
}

func (d *draft) setSignal(text string) *api.Error {
	warning, ok := ParseSignal(text)
	d.spec.Warning = &warning
	return validIf(ok, "signal")
}

func (d *draft) setUmask(text string) *api.Error {
	var ok bool
	if d.spec.Umask, ok = ParseUmask(text); !ok {
		return api.Errorf(api.CodeInvalidOption, "The umask %q is not an octal number up to 777", clip(text))
	}
	return nil
}

func (d *draft) setOpenMode(text string) *api.Error {
	var ok bool
	d.spec.OpenMode, ok = ParseOpenMode(text)
	return validIf(ok, "open-mode")
}

func (d *draft) setMailType(text string) *api.Error {
	var ok bool
	if d.spec.MailType, ok = ParseMailType(text); d.spec.MailType == "" {
		return validIf(ok, "mail-type")
	}
	switch {
	case d.Site.Config.Scripts.MailProg == "":
		d.warn(MailWarning)
	case d.spec.MailUser != "" && !PlainAddress(d.spec.MailUser):
		d.warn("no mail is sent to an address with characters other than letters, digits and ._+-@,")
	case strings.Contains(d.spec.MailType, "TIME_LIMIT_"):
		d.warn("no mail is sent for TIME_LIMIT_50, TIME_LIMIT_80 or TIME_LIMIT_90")
	}
	return nil
}

func validIf(ok bool, option string) *api.Error {
	if ok {
		return nil
	}
	return Invalid(option)
}

func parseArray(text string, config *api.Config) (*api.ArraySpec, int, *api.Error) {
	if text == "" {
		return nil, 1, nil
	}
	if len(text) > api.MaxSpecBytes {
		return nil, 0, errTooLong.WithDetail("The array specification is longer than %d bytes", api.MaxSpecBytes)
	}
	tasks, throttle, err := taskset.ParseArray(text)
	if err != nil || tasks.Len() == 0 || int(tasks.Max()) >= config.MaxArraySize {
		return nil, 0, ErrArray
	}
	if config.MaxArrayTasks > 0 && tasks.Len() > config.MaxArrayTasks {
		return nil, 0, ErrArray
	}
	return &api.ArraySpec{Tasks: tasks.String(), Throttle: throttle}, tasks.Len(), nil
}
