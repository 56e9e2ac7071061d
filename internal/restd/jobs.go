package restd

import (
	"cmp"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/signals"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (c *call) liveJobs(request api.JobsRequest) iter.Seq2[slurmdata.Job, error] {
	request.Filter, request.AnyCase = c.history.Filter, true
	return slurmdata.JobsIn(c.JobPages(c.ctx, request), c.Pass.Config)
}

func (c *call) listJobs() (values, error) {
	return values{slurmdata.Jobs.Is(c.liveJobs(api.JobsRequest{}))}, nil
}

func (c *call) jobStates() (values, error) {
	return values{slurmdata.JobStates.Is(c.liveJobs(api.JobsRequest{Brief: true}))}, nil
}

// namedJob selects the job that the path names.
func (c *call) namedJob() (api.JobFilter, error) {
	_, err := jobref.Parse(c.name)
	switch {
	case err == nil:
		return api.JobFilter{IDs: []api.Value{api.Value(c.name)}}, nil
	case c.version == slurmdata.V36:
		return api.JobFilter{}, errNoRoute
	}
	return api.JobFilter{}, unparsable("%.40q is not a job id", c.name)
}

func (c *call) noJob() error {
	return missing(api.ErrInvalidJobID, "Unable to find JobId=%.40s: %v", c.name, api.ErrInvalidJobID)
}

func (c *call) showJob() (_ values, err error) {
	if c.history.Filter, err = c.namedJob(); err != nil {
		return nil, err
	}
	return values{slurmdata.Jobs.Is(orElse(c.liveJobs(api.JobsRequest{}), c.noJob))}, nil
}

// orElse ends a sequence that was empty with the error that none gives, if it gives one.
func orElse[T any](items iter.Seq2[T, error], none func() error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		empty := true
		for item, err := range items {
			if empty = false; !yield(item, err) {
				return
			}
		}
		if !empty {
			return
		}
		if err := none(); err != nil {
			yield(*new(T), err)
		}
	}
}

func (c *call) layout() (_ values, err error) {
	if c.history.Filter, err = c.namedJob(); err != nil {
		return nil, err
	}
	for job, err := range c.liveJobs(api.JobsRequest{}) {
		if err != nil {
			return nil, err
		}
		return values{slurmdata.Layout.Is(job.Shares)}, nil
	}
	return nil, c.noJob()
}

// outcome turns a change that reached no job into an error.
func (c *call) outcome(reply *api.ChangeReply, err error) ([]api.JobFailure, error) {
	switch {
	case err != nil:
		return nil, err
	case len(reply.Failures) == 0 || reply.Changed > 0 && !c.version.Old():
		return reply.Failures, nil
	case reply.Failures[0].Error.Code == api.CodeInvalidJobID:
		return nil, c.noJob()
	}
	return nil, reply.Failures[0].Error
}

func (c *call) cancellation(filter api.JobFilter, signal string, flags []string) (request api.CancelRequest, err error) {
	request.Filter = filter
	if signal != "" {
		if request.Signal, err = signals.Parse(signal); err != nil || request.Signal == 0 {
			status := http.StatusBadRequest
			if c.version == slurmdata.V36 {
				status = http.StatusInternalServerError
			}
			return request, badQuery(status, "invalid signal: %.40s", signal)
		}
	}
	request.Full = c.version.Old() && request.Signal != 0
	for _, flag := range flags {
		if field := map[string]*bool{"BATCH_JOB": &request.Batch, "FULL_JOB": &request.Full, "HURRY": &request.Hurry}[strings.ToUpper(flag)]; field != nil {
			*field = true
		} else if flag != "VERBOSE" && flag != "ARRAY_TASK" {
			c.ignore(flag, true)
		}
	}
	return request, nil
}

func (c *call) killJob() (values, error) {
	filter, err := c.namedJob()
	if err != nil {
		return nil, err
	}
	request, err := c.cancellation(filter, c.signal, c.flags)
	if err != nil {
		return nil, err
	}
	failures, err := c.outcome(c.Cancel(c.ctx, request))
	if api.HasCode(err, api.CodeJobFinished) {
		if !c.version.Old() {
			c.warn("%v", err)
		}
		return nil, nil
	}
	return values{slurmdata.KillStatus.Is(failures)}, err
}

func killMembers() (members []member) {
	for name := range strings.FieldsSeq("account job_name partition qos reservation signal user_id user_name wckey") {
		members = append(members, member{name, name, slurmdata.ReadText})
	}
	for name := range strings.FieldsSeq("flags jobs job_state nodes") {
		members = append(members, member{name, name, slurmdata.ReadList})
	}
	return members
}

func (c *call) killJobs() (values, error) {
	set, err := c.readMembers(c.body, killMembers())
	if err != nil {
		return nil, err
	}
	if len(c.warnings) > 0 {
		// Leaving a condition out would cancel more than was meant.
		return nil, unparsable("%s", strings.TrimSuffix(c.warnings[0], ", and was ignored"))
	}
	list := func(key string) []string { return jobref.SplitList(string(set[key])) }
	filter := api.JobFilter{
		Users: list("user_name"), Accounts: list("account"), Partitions: list("partition"), QOS: list("qos"),
		Reservations: list("reservation"), WCKeys: list("wckey"), Nodes: string(set["nodes"]),
	}
	if name := string(set["job_name"]); name != "" {
		filter.Names = []string{name}
	}
	for _, id := range list("user_id") {
		name, _ := cli.UserName(id)
		filter.Users = append(filter.Users, cmp.Or(name, id))
	}
	for _, id := range list("jobs") {
		filter.IDs = append(filter.IDs, api.Value(id))
	}
	if filter.States, err = cli.ParseJobStates(list("job_state")); err != nil {
		return nil, unparsable("job_state: %v", err)
	}
	request, err := c.cancellation(filter, string(set["signal"]), list("flags"))
	if err != nil {
		return nil, err
	}
	var failures []api.JobFailure
	groups := byStep(filter.IDs)
	for _, step := range slices.Sorted(maps.Keys(groups)) {
		request.Filter.IDs = groups[step]
		reply, err := c.Cancel(c.ctx, request)
		if err != nil {
			return nil, err
		}
		for _, failure := range reply.Failures {
			if step != "" && !strings.Contains(string(failure.JobID), ".") {
				failure.JobID += api.Value("." + step)
			}
			failures = append(failures, failure)
		}
	}
	return values{slurmdata.KillStatus.Is(failures)}, nil
}

// byStep groups ids by their steps, since the cluster takes one step of a job at a time. A list that
// it will refuse stays whole, so that nothing is cancelled.
func byStep(ids []api.Value) map[string][]api.Value {
	refs, err := jobref.ParseAll(ids)
	if len(ids) == 0 || err != nil {
		return map[string][]api.Value{"": ids}
	}
	groups := map[string][]api.Value{}
	for i, ref := range refs {
		groups[ref.Step] = append(groups[ref.Step], ids[i])
	}
	return groups
}

func (c *call) updateJob() (values, error) {
	filter, err := c.namedJob()
	if err != nil {
		return nil, err
	}
	posted := c.body
	if inner, wrapped := posted["job"].(map[string]any); wrapped {
		posted = inner
	}
	set, err := c.readChanges(posted)
	if err != nil {
		return nil, err
	}
	var failures []api.JobFailure
	hold := take(set, keyHold)
	if len(set) > 0 || hold == "" {
		if failures, err = c.outcome(c.UpdateJobs(c.ctx, api.UpdateJobsRequest{Filter: filter, Set: set})); err != nil {
			return nil, err
		}
	}
	if hold != "" {
		action := map[string]api.Action{"true": api.Hold, "false": api.Release}[hold]
		more, err := c.outcome(c.Control(c.ctx, api.ControlRequest{Filter: filter, Action: action}))
		if err != nil {
			return nil, err
		}
		failures = append(failures, more...)
	}
	return values{slurmdata.UpdateResults.Is(failures)}, nil
}
