package cluster

const (
	// Finished jobs stay in memory for MinJobAge, but no more of them than finish in that time at
	// this rate, a second. Otherwise a burst of short jobs would decide how long a restart takes.
	keptFinishRate = 500
	// minKeptFinished is what that gives with Slurm's default MinJobAge.
	minKeptFinished = 300 * keptFinishRate
)

// expired reports whether a job finished more than MinJobAge ago.
func (s *State) expired(job *Job, now int64) bool {
	age := int64(s.Config().MinJobAge)
	return job.State.Finished() && job.Staging == nil && age > 0 && now > job.EndTime+age
}

func (s *State) fileFinished(job *Job) {
	var after int64
	if job.State.Finished() && job.Staging == nil && s.Config().MinJobAge > 0 {
		after = job.EndTime + 1
	}
	setTimer(s.ended, &job.index.ended, job, after)
}

// nextExpiry is when the next finished job may leave memory, or 0.
func (s *State) nextExpiry() int64 {
	oldest, found := s.ended.Min()
	if !found {
		return 0
	}
	return max(oldest.at+int64(s.Config().MinJobAge), s.Now()+1)
}

// purgeFinished forgets jobs, oldest first. One that this frame changed stays for its watchers to see.
func (s *State) purgeFinished() {
	for room := max(minKeptFinished, keptFinishRate*s.Config().MinJobAge); ; s.ended.PopMin() {
		oldest, found := s.ended.Min()
		if !found || oldest.job.index.reported == s.Seq || s.ended.Len() <= room && !s.expired(oldest.job, s.Now()) {
			return
		}
		s.purge(oldest.job)
	}
}

// purge forgets a finished job. History still has it.
func (s *State) purge(job *Job) {
	s.jobs.Delete(job.ID)
	if array := job.Array; array != nil {
		array.single(job)
		if array.records--; array.records == 0 {
			delete(s.arrays, array.ID)
		}
	}
}
