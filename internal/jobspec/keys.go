package jobspec

import (
	"slices"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// restriction says who may change a key, and when.
type restriction int

const (
	anyTime      restriction = 0
	whilePending restriction = 1
	adminOnly    restriction = 2
	// asOwner keys name files that are opened with the owner's rights.
	asOwner restriction = 4
)

// setter changes one thing about a job.
type setter func(e *edit, value string) *api.Error

// key is one key of "scontrol update job". Its first name is the one in messages.
type key struct {
	names []string
	only  restriction
	set   setter
}

// errValue is a setter's answer to a malformed value. Update names the key.
var errValue = &api.Error{Code: api.CodeInvalidOption}

// KeyNames lists the keys that Update takes, without their += and -= forms.
func KeyNames() []string {
	var names []string
	for _, key := range keys() {
		if !strings.ContainsAny(key.names[0], "+-") {
			names = append(names, key.names...)
		}
	}
	return names
}

func findKey(name string) (key, bool) {
	same := func(other string) bool { return strings.EqualFold(name, other) }
	for _, key := range keys() {
		if slices.ContainsFunc(key.names, same) {
			return key, true
		}
	}
	return key{}, false
}

var keys = sync.OnceValue(func() []key {
	named := func(names ...string) []string { return names }
	return []key{
		{named("JobName", "Name"), anyTime, setText(func(s *api.JobSpec) *string { return &s.Name })},
		{named("Comment"), anyTime, setText(func(s *api.JobSpec) *string { return &s.Comment })},
		{named("AdminComment"), adminOnly, setText(func(s *api.JobSpec) *string { return &s.AdminComment })},
		{named("AdminComment+"), adminOnly, (*edit).addAdminComment},
		{named("MailUser"), anyTime, setText(func(s *api.JobSpec) *string { return &s.MailUser })},
		{named("MailType"), anyTime, plainValue((*edit).setMailType)},
		{named("WCKey"), whilePending, (*edit).setWCKey},
		{named("Account"), whilePending, func(e *edit, name string) *api.Error { e.setAccount(name); return nil }},
		{named("QOS"), whilePending, func(e *edit, name string) *api.Error { e.setQOS(name, e.job.Partition); return nil }},
		{named("Partition"), anyTime, (*edit).partition},
		{named("ReservationName", "Reservation"), whilePending, setText(func(s *api.JobSpec) *string { return &s.Reservation })},
		{named("Switches"), whilePending, plainValue((*edit).setSwitches)},
		{named("Licenses"), whilePending, (*edit).setLicenses},

		{named("TimeLimit", "Time"), anyTime, (*edit).timeLimit},
		{named("TimeLimit+"), anyTime, func(e *edit, text string) *api.Error { return e.shiftTimeLimit(1, text) }},
		{named("TimeLimit-"), anyTime, func(e *edit, text string) *api.Error { return e.shiftTimeLimit(-1, text) }},
		{named("TimeMin"), anyTime, plainValue((*edit).setTimeMin)},
		{named("EndTime"), anyTime, (*edit).endTime},
		{named("StartTime", "EligibleTime"), whilePending, (*edit).startTime},
		{named("Deadline"), whilePending | adminOnly, (*edit).deadline},

		{named("Dependency"), whilePending, (*edit).dependency},
		{named("ArrayTaskThrottle"), anyTime, (*edit).throttle},
		{named("Nice"), anyTime, (*edit).nice},
		{named("Priority"), anyTime, (*edit).priority},
		{named("Requeue"), anyTime, (*edit).requeue},

		{named("NumNodes", "ReqNodes"), anyTime, (*edit).nodes},
		{named("NumCPUs"), whilePending, (*edit).cpus},
		{named("NumTasks", "ReqProcs"), whilePending, setCount(func(r *api.Resources) *int { return &r.Tasks })},
		{named("TasksPerNode"), whilePending, setCount(func(r *api.Resources) *int { return &r.TasksPerNode })},
		{named("CPUsPerTask"), whilePending, setCount(func(r *api.Resources) *int { return &r.CPUsPerTask })},
		{named("MinCPUsNode"), whilePending, setCount(func(r *api.Resources) *int { return &r.MinCPUs })},
		{named("MinMemoryNode"), whilePending, plainValue((*edit).setMemPerNode)},
		{named("MinMemoryCPU"), whilePending, plainValue((*edit).setMemPerCPU)},
		{named("MinTmpDiskNode"), whilePending, plainValue((*edit).setTmpDisk)},
		{named("Features"), whilePending, (*edit).setConstraint},
		{named("ReqNodeList", "NodeList"), whilePending, (*edit).setRequired},
		{named("ExcNodeList"), whilePending, (*edit).setExcluded},
		{named("OverSubscribe", "Shared"), whilePending | adminOnly, (*edit).oversubscribe},

		{named("WorkDir"), whilePending | asOwner, (*edit).workDir},
		{named("StdIn"), whilePending | asOwner, setText(func(s *api.JobSpec) *string { return &s.Input })},
		{named("StdOut"), whilePending | asOwner, setText(func(s *api.JobSpec) *string { return &s.Output })},
		{named("StdErr"), whilePending | asOwner, setText(func(s *api.JobSpec) *string { return &s.Error })},
	}
})

func setText(field func(*api.JobSpec) *string) setter {
	return func(e *edit, value string) *api.Error {
		*field(&e.spec) = value
		return nil
	}
}

func setCount(field func(*api.Resources) *int) setter {
	return func(e *edit, value string) *api.Error {
		count, ok := parseCount(value, maxJobCPUs)
		if !ok {
			return errValue
		}
		*field(&e.spec.Resources) = count
		return nil
	}
}

// plainValue keeps the name of an sbatch option out of a setter's refusal.
func plainValue(set setter) setter {
	return func(e *edit, value string) *api.Error {
		if set(e, value) != nil {
			return errValue
		}
		return nil
	}
}

func (e *edit) addAdminComment(text string) *api.Error {
	if e.spec.AdminComment != "" {
		e.spec.AdminComment += ","
	}
	e.spec.AdminComment += text
	return nil
}

// requeue does nothing for an interactive job, like --requeue: its client would not wait for another run.
func (e *edit) requeue(text string) *api.Error {
	wanted, refusal := parseYesNo(text)
	e.spec.Requeue = wanted && e.spec.Client == ""
	return refusal
}

func (e *edit) oversubscribe(text string) *api.Error {
	shared, refusal := parseYesNo(text)
	e.spec.Resources.Exclusive = !shared
	return refusal
}

func parseYesNo(text string) (bool, *api.Error) {
	switch strings.ToLower(text) {
	case "1", "y", "yes":
		return true, nil
	case "0", "n", "no":
		return false, nil
	}
	return false, errValue
}
