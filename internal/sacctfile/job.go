package sacctfile

import (
	"cmp"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// unknownNode stands for the nodes of a job whose file does not name them.
const unknownNode = "unknown"

// job returns nil for one that has not finished.
func (r *row) job(id string) *api.Record {
	state, by := r.state()
	start, end := r.times()
	if end == 0 || !state.Finished() && state != api.Requeued {
		return nil
	}
	s, submit := r.size(), cmp.Or(r.moment("submit"), start, end)
	job := api.Job{
		Owner: api.Owner{User: r.text("user", "uid"), UID: uint32(r.count("uid")), Group: r.text("group"), GID: uint32(r.count("gid"))},
		Spec: api.JobSpec{
			Name: r.text("jobname"), Account: strings.ToLower(r.text("account")), QOS: strings.ToLower(r.text("qos")), WCKey: r.text("wckey"),
			Comment: r.text("comment"), Partitions: cli.SplitList(r.text("partition")), Reservation: r.text("reservation"), Licenses: s.licenses,
			TimeLimit: r.timeLimit(), WorkDir: r.text("workdir"), SubmitLine: r.text("submitline"),
			Resources: api.Resources{MinNodes: s.nodes, Tasks: s.cpus, Constraint: r.text("constraints")},
		},
		State: state, CancelledBy: by, Exit: r.exit(), Priority: int64(r.count("priority")), Partition: r.text("partition"),
		SubmitTime: submit, EligibleTime: cmp.Or(r.moment("eligible"), submit), StartTime: start, EndTime: end,
		SuspendedSeconds: r.micros("suspended") / 1e6, Nodes: s.nodes, CPUs: s.cpus, Mem: s.mem, Gres: s.gres, Billing: s.billing,
	}
	if job.Owner.User == "" {
		r.fail("a user", "")
	}
	r.identify(&job, id)
	if nodes := r.text("nodelist"); start != 0 && !strings.HasPrefix(nodes, "None") {
		r.spread(&job, cmp.Or(nodes, unknownNode))
	}
	return &api.Record{Job: job}
}

// identify reads "41", "41_7", "41_[3-9]" or "41+1".
func (r *row) identify(job *api.Job, id string) {
	id, _, throttled := strings.Cut(id, "%")
	if throttled {
		id += "]"
	}
	ref, err := jobref.Parse(id)
	if job.JobID = uint64(r.count("jobidraw")); err != nil || ref.ID == 0 || ref.ID > api.MaxSlurmJobID {
		r.fail("a job id", id)
		return
	}
	switch {
	case ref.Component != nil:
		job.JobID = cmp.Or(job.JobID, ref.ID+uint64(*ref.Component))
		job.Het = &api.HetPart{JobID: ref.ID, Offset: *ref.Component, Size: *ref.Component + 1}
	case ref.Tasks == nil:
		job.JobID = ref.ID
	default:
		// Without JobIDRaw a task gets an id that no other has, and that keeps its array in order.
		job.JobID = cmp.Or(job.JobID, ref.ID<<32+ref.ID+uint64(ref.Tasks.Min())+1)
		if job.Array = (&api.ArrayPart{JobID: ref.ID, Tasks: ref.Tasks.String()}); ref.Tasks.Len() == 1 {
			job.Array.Task, job.Array.Tasks = new(ref.Tasks.Min()), ""
		}
	}
}

// spread divides a job evenly among its nodes, since sacct does not say what it had of each.
func (r *row) spread(job *api.Job, list string) {
	names, err := hostlist.Expand(list)
	if err != nil || len(names) == 0 {
		r.fail("a list of nodes", list)
		return
	}
	job.NodeList, job.Nodes, job.CPUs = list, max(job.Nodes, len(names)), max(job.CPUs, 1)
	part := func(total int64, i int) int64 { return (total + int64(len(names)-1-i)) / int64(len(names)) }
	for i, name := range names {
		share := api.Share{Node: name, CPUs: int(part(int64(job.CPUs), i)), Mem: part(job.Mem, i)}
		for _, g := range job.Gres {
			share.Gres = append(share.Gres, api.Grant{Name: g.Name, Type: g.Type, Count: part(g.Count, i)})
		}
		job.Shares = append(job.Shares, share)
	}
}

func (r *row) addStep(record *api.Record, id string) {
	s := r.size()
	step := api.Step{
		StepID: id, Name: r.text("jobname"), NodeList: r.text("nodelist"), Nodes: s.nodes, CPUs: s.cpus, Mem: s.mem, Gres: s.gres,
		Tasks: r.count("ntasks"), Exit: r.exit(),
		Usage: &api.Usage{
			UserMicros: cmp.Or(r.micros("usercpu"), r.micros("totalcpu")-r.micros("systemcpu")), SystemMicros: r.micros("systemcpu"),
			MaxRSSBytes: r.scaled(r.text("maxrss"), 1),
		},
	}
	step.Usage.UserMicros = max(step.Usage.UserMicros, 0)
	step.State, step.CancelledBy = r.state()
	step.StartTime, step.EndTime = r.times()
	step.EndTime = cmp.Or(step.EndTime, record.Job.EndTime)
	record.Steps, record.Usage = append(record.Steps, step), new(cmp.Or(record.Usage, &api.Usage{}).Plus(*step.Usage))
}
