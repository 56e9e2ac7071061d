package cluster

import (
	"math"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// fifoBase is the priority of the first job under priority/basic, as in Slurm.
	fifoBase = 4294901759
	// defaultCalcPeriod is for a configuration that gives none.
	defaultCalcPeriod = 300
)

// fixedPriority is the priority of a job for which there is no formula.
func (s *State) fixedPriority(job *Job) (priority int64, isFixed bool) {
	config := s.Config()
	if job.Spec.Priority != 0 || config.Priority.Multifactor {
		return job.Spec.Priority, job.Spec.Priority != 0
	}
	return fifoBase - int64(job.Family()-min(job.Family(), config.FirstJobID)) - int64(job.Spec.Nice), true
}

// queueKey may be below 1, so that --nice orders jobs even where no weight is configured.
func (s *State) queueKey(job *Job, member *policy.Member, partition *placement.Partition, wake *earliest) (float64, pace) {
	if priority, isFixed := s.fixedPriority(job); isFixed {
		return float64(priority), fixed
	}
	weights := &s.Config().Priority
	factors := member.Factors(job.Spec.Terms, partition, 0)
	key := factors.Steady(weights) - float64(job.Spec.Nice)
	switch {
	case weights.WeightAge == 0 || weights.MaxAge <= 0:
		return key, aged
	case wake.reached(job.EligibleTime+int64(weights.MaxAge), s.Now()):
		return key + float64(weights.WeightAge), aged
	}
	return key - s.agePriority(job.EligibleTime), ageing
}

// agePriority is what a job would have gained by a moment if age had no ceiling. Only differences matter.
func (s *State) agePriority(moment int64) float64 {
	weights := &s.Config().Priority
	return policy.Weigh(weights.WeightAge, float64(moment)/float64(max(weights.MaxAge, 1)))
}

// Factors are the parts of a job's priority in one partition. Its age stops when it starts.
func (s *State) Factors(job *Job, partition *placement.Partition) policy.Factors {
	until, age := s.Now(), int64(0)
	if job.Run != nil {
		until = job.Run.StartTime
	}
	if job.EligibleTime != 0 {
		age = until - job.EligibleTime
	}
	return s.Member(job, partition.Name).Factors(job.Spec.Terms, partition, age)
}

// Priority is the job's priority as people see it: 0 while held, and otherwise at least 1.
func (s *State) Priority(job *Job) int64 {
	if job.Hold != events.NotHeld {
		return 0
	}
	priority, isFixed := s.fixedPriority(job)
	for _, name := range job.Spec.Partitions {
		if partition := s.Site.Partition(name); partition != nil && !isFixed {
			factors := s.Factors(job, partition)
			priority = max(priority, int64(factors.Sum(&s.Config().Priority))-int64(job.Spec.Nice))
		}
	}
	return min(max(priority, 1), math.MaxUint32)
}

func (s *State) calcPeriod() int64 {
	if period := s.Config().Priority.CalcPeriod; period > 0 {
		return int64(period)
	}
	return defaultCalcPeriod
}

// nextRanking is the start of the period after the one in which users were last ranked.
func (s *State) nextRanking() int64 { return (s.rankedAt/s.calcPeriod() + 1) * s.calcPeriod() }

// rankUsers works out fair shares afresh, and puts the lanes in their new order.
func (s *State) rankUsers() {
	s.rankedAt = s.Now()
	s.ledger.Sweep()
	if s.Config().Priority.WeightFairShare == 0 {
		return
	}
	s.ledger.Rank(s.Now())
	for _, queue := range s.queues {
		for _, l := range append(queue.ageing.Items(), queue.steady.Items()...) {
			s.refile(l)
		}
	}
}

// ViewFactors describes a job's priority in each of its partitions.
func (s *State) ViewFactors(job *Job) (all []api.PriorityFactors) {
	for _, name := range job.Spec.Partitions {
		partition := s.Site.Partition(name)
		if partition == nil {
			continue
		}
		f := s.Factors(job, partition)
		priority, isFixed := s.fixedPriority(job)
		if !isFixed {
			priority = int64(f.Sum(&s.Config().Priority)) - int64(job.Spec.Nice)
		}
		all = append(all, api.PriorityFactors{
			Partition: name, Priority: min(max(priority, 1), math.MaxUint32), Age: f.Age, Association: f.Association,
			FairShare: f.FairShare, JobSize: f.JobSize, PartitionFactor: f.Partition, QOS: f.QOS, TRES: f.TRES,
		})
	}
	return all
}
