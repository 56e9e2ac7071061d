package seff

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestAdvice(t *testing.T) {
	busy := func(percent int64) *api.Metered { return &api.Metered{GPUBusyMillis: &percent, GPUWatchedMillis: 100} }
	for want, change := range map[string]func(*usage){
		"":                                    func(*usage) {},
		"2.0 of its 8 CPUs busy. 3 would do.": func(u *usage) { u.UserMicros /= 4 },
		"--mem=1300M would do.":               func(u *usage) { u.nodeMemBytes = 1 << 30 },
		"--time=01:15:00 would do, and lets backfill start it sooner.": func(u *usage) { u.job.Spec.TimeLimit = 600 },
		"Its 4 GPUs were 30% busy. --gpus=2 would do.":                 func(u *usage) { u.Metered = busy(30) },
		"or ask for a part of one.":                                    func(u *usage) { u.Metered, u.gpus = busy(30), 1 },
		"or ask for none.":                                             func(u *usage) { u.Metered = busy(0) },
		"such as --mem=16000M.":                                        func(u *usage) { u.job.State = api.OutOfMemory },
		"such as --time=02:20:00.":                                     func(u *usage) { u.job.State = api.Timeout },
	} {
		// This job fits what it asked for, and nothing is known of its GPUs.
		u := &usage{
			job:     &api.Job{State: api.Completed, Nodes: 1, CPUs: 8, Mem: 8000},
			seconds: 3600, nodeMemBytes: 6 << 30, gpus: 4, Usage: api.Usage{UserMicros: 8 * 3600e6},
		}
		u.job.Spec.TimeLimit = 70
		change(u)
		if got := u.advice(); len(got) != min(len(want), 1) || !strings.HasSuffix(strings.Join(got, ""), want) {
			t.Errorf("got %q, want an ending of %q", got, want)
		}
	}
}
