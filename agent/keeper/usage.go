package keeper

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/proctree"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// The gap between a task's memory samples is half its age, within these bounds.
	minSampleGap = 50 * time.Millisecond
	maxSampleGap = 10 * time.Second
	// After a round of samples the keeper rests this many times the CPU time that it took.
	sampleRestFactor = 50

	blockBytes = 512
	// rssSlackBytes allows for the kernel counting resident pages in batches for each CPU.
	rssSlackBytes = 4 << 20
)

// meter works out what tasks consumed.
type meter struct {
	// ownPeak is the keeper's peak memory, as last read.
	ownPeak   int64
	restUntil time.Time
}

// charge adds a reaped process, with all that it had reaped itself, to a task's usage.
func (m *meter) charge(usage *api.Usage, reaped *unix.Rusage) {
	usage.UserMicros += reaped.Utime.Nano() / 1000
	usage.SystemMicros += reaped.Stime.Nano() / 1000
	usage.ReadBytes += reaped.Inblock * blockBytes
	usage.WriteBytes += reaped.Oublock * blockBytes
	// A child's ru_maxrss starts at the keeper's, whose memory it shared until exec. Only a higher
	// figure is the task's own.
	peak := reaped.Maxrss << 10
	if peak > m.ownPeak+rssSlackBytes {
		m.ownPeak = max(m.ownPeak, proctree.PeakBytes([]proctree.Process{{PID: os.Getpid()}}))
	}
	if peak > m.ownPeak+rssSlackBytes {
		usage.MaxRSSBytes = max(usage.MaxRSSBytes, peak)
	} else if usage.MaxRSSBytes == 0 {
		// It was too small for that and too brief for a sample, but each fault brought it a page.
		usage.MaxRSSBytes = min(peak, (reaped.Minflt+reaped.Majflt)*int64(os.Getpagesize()))
	}
}

// sample measures the memory of the tasks that are due.
func (k *keeper) sample(now time.Time) {
	if now.Before(k.meter.restUntil) {
		return
	}
	began := threadCPUTime()
	for _, t := range k.tasks {
		if t.phase == phaseRunning && now.After(t.nextSample) {
			processes := k.processes(t.tree)
			t.usage.MaxRSSBytes = max(t.usage.MaxRSSBytes, proctree.PeakBytes(processes))
			if t.step != nil {
				t.step.sampleRanks(processes)
			}
			t.nextSample = now.Add(min(now.Sub(t.started)/2, maxSampleGap))
		}
	}
	k.meter.restUntil = now.Add(min(sampleRestFactor*(threadCPUTime()-began), maxSampleGap))
}

// sampleRanks measures the memory of each rank's session.
func (s *step) sampleRanks(processes []proctree.Process) {
	sessions := map[int][]proctree.Process{}
	for _, p := range processes {
		if session, err := unix.Getsid(p.PID); err == nil {
			sessions[session] = append(sessions[session], p)
		}
	}
	for _, r := range s.ranks {
		r.usage.MaxRSSBytes = max(r.usage.MaxRSSBytes, proctree.PeakBytes(sessions[int(r.pid.Load())]))
	}
}

func (s *step) rankUsage() (sum *api.TaskUsage) {
	for _, r := range s.ranks {
		sum = sum.Plus(r.usage.OfTask(s.spec.Step.Node, r.Rank))
	}
	return sum
}

// threadCPUTime is the main loop's, which never changes thread.
func threadCPUTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // Linux always has this clock.
	return time.Duration(used.Nano())
}
