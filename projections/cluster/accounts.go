package cluster

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Book is the accounts, users, associations and QOS. It is replaced, never changed, so it may be kept and shared.
func (s *State) Book() *policy.Book { return s.ledger.Book() }

// Ledger is what jobs hold and have used under them.
func (s *State) Ledger() *policy.Ledger { return s.ledger }

// Rights are what a user may do beyond their own jobs.
func (s *State) Rights(user string) policy.Rights { return s.Book().Rights(user, s.Config()) }

func (j *Job) keyIn(partition string) policy.Key {
	return policy.Key{User: j.Owner.User, Account: j.Spec.Account, Partition: partition, QOS: j.Spec.QOS, Pilot: j.Spec.Pilot}
}

// Member says which limits and shares apply to a job in a partition.
func (s *State) Member(job *Job, partition string) *policy.Member {
	key := job.keyIn(partition)
	if member := job.Member(); member != nil && member.Key == key {
		return member
	}
	return s.ledger.Member(key)
}

// Charge is what the job counts against limits now.
func (j *Job) Charge() *policy.Charge { return cmp.Or(j.index.charge, &uncharged) }

var uncharged policy.Charge

// Member is the one that an unfinished job is charged to.
func (j *Job) Member() *policy.Member { return j.Charge().Member }

// LeastDemand is what a job would count against limits with the smallest allocation that could do.
func LeastDemand(job *Job, member *policy.Member, partition *placement.Partition) policy.Demand {
	return member.Demand(partition.Least(&job.Spec.Resources), job.Spec.Terms)
}

func (s *State) fileInLedger(job *Job) {
	charge := chargeFor(job, func(key policy.Key) *policy.Member {
		if member := job.Member(); member != nil && member.Key == key {
			return member
		}
		return s.ledger.Enrol(key)
	})
	s.ledger.Replace(job.Charge(), &charge, s.Now())
	job.index.charge = charge.Kept()
}

// chargeFor charges a waiting job to its first partition, and a running one to its own.
func chargeFor(job *Job, enrol func(policy.Key) *policy.Member) policy.Charge {
	switch {
	case job.Active():
		member, run := enrol(job.keyIn(job.Run.Partition)), job.Run
		demand := member.Demand(placement.SizeOf(run.Shares), job.Spec.Terms)
		charge := member.Running(demand, run.StartTime+run.SuspendedSeconds)
		if job.State == api.Suspended {
			return charge.Suspended(run.SuspendTime)
		}
		if job.State == api.Completing {
			return charge.Ending()
		}
		return charge
	case job.State == api.Pending && len(job.Spec.Partitions) > 0:
		return enrol(job.keyIn(job.Spec.Partitions[0])).Waiting(job.Count())
	}
	return policy.Charge{}
}

// checkLedger charges every job to a new ledger, and compares.
func (s *State) checkLedger() error {
	recount := policy.NewLedger(s.Site, s.Book())
	for job := range s.Jobs() {
		charge := chargeFor(job, recount.Enrol)
		recount.Replace(&policy.Charge{}, &charge, s.Now())
	}
	return s.ledger.Compare(recount)
}

// openLedger starts a ledger for the present site, and charges all jobs to it.
func (s *State) openLedger(book *policy.Book, usage []policy.Saved) {
	s.ledger = policy.NewLedger(s.Site, book)
	for job := range s.Jobs() {
		job.index.charge = nil
		s.fileInLedger(job)
	}
	s.ledger.Load(usage)
}

func (s *State) accountsChanged(e *events.AccountsChanged) {
	changed := s.ledger.Rebook(s.Book().With(&e.Put, &e.Remove), s.Now())
	s.rankedAt = 0
	if len(changed) == 0 {
		return
	}
	for job := range s.Jobs() {
		concerned := func(partition string) bool { return changed[job.keyIn(partition)] }
		if job.Active() && concerned(job.Run.Partition) || job.State == api.Pending && slices.ContainsFunc(job.Spec.Partitions, concerned) {
			s.recheck(job)
		}
	}
}

func (s *State) usageReset(e *events.UsageReset) {
	for _, key := range e.Associations {
		s.ledger.ResetUsage(policy.HolderID{AssociationKey: key}, s.Now())
	}
	for _, name := range e.QOS {
		s.ledger.ResetUsage(policy.HolderID{QOS: name}, s.Now())
	}
	s.rankedAt = 0
}

// Rules are what new jobs and updates are checked against. They may be kept and shared.
func (s *State) Rules() *jobspec.Rules {
	return &jobspec.Rules{Site: s.Site, Book: s.Book(), Reservations: s.reservations}
}

// Admit returns the limit for which some more jobs are refused outright, or nil. With nil they are
// added to tentative.
func (s *State) Admit(user string, spec *api.JobSpec, jobs int, tentative policy.Tentative) *policy.Breach {
	partition := s.Site.Partition(spec.Partitions[0])
	if !s.Config().Enforce.Limits || partition == nil {
		return nil
	}
	member := s.ledger.Member(policy.Key{User: user, Account: spec.Account, Partition: partition.Name, QOS: spec.QOS})
	breach := member.Admit(jobs, func() policy.Demand { return member.Demand(partition.Least(&spec.Resources), spec) }, tentative)
	if breach == nil {
		tentative.Add(new(member.Waiting(jobs)), +1)
	}
	return breach
}
