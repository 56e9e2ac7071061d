package iopattern

import (
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestExpand(t *testing.T) {
	plain := Values{JobID: 128, Step: api.BatchStep, User: "alice", JobName: "50%j"}
	task := Values{JobID: 131, ArrayJobID: 128, ArrayTask: new(uint32(17)), Step: "3", Host: "c1", NodeIndex: 1, Rank: 5}
	for _, c := range []struct {
		pattern string
		values  Values
		want    string
	}{
		{"%A_%a.%j.%J.%s", plain, "128_4294967294.128.128.batch"},
		{"%A_%a.%b.%j.%J.%s", task, "128_17.7.131.131.3.3"},
		{"%N-%n-%t", task, "c1-1-5"},
		{"%N", plain, "%N"},
		{"%9u/%x", plain, "alice/50%j"},
		{"%4j %2j %3a %5J %2s %2t", task, "0131 131 017 00131.3 03 05"},
		{"%99999999999999999999j", plain, "0000000128"},
		{"100%% %%j %z %3z %é %3 %", plain, "100% %j %z %3z %é %3 %"},
		{`a\%j-%j\\b`, plain, `a%j-%j\b`},
	} {
		if got := Expand(c.pattern, c.values); got != c.want {
			t.Errorf("Expand(%q) = %q, want %q", c.pattern, got, c.want)
		}
	}
}

func TestForJob(t *testing.T) {
	for name, c := range map[string]struct {
		job  api.Job
		want Paths
	}{
		"defaults": {
			api.Job{JobID: 7, Spec: api.JobSpec{WorkDir: "/w%j"}},
			Paths{"/dev/null", "/w%j/slurm-7.out", "/w%j/slurm-7.out"},
		},
		"array task": {
			api.Job{JobID: 9, Array: &api.ArrayPart{JobID: 7, Task: new(uint32(0))}, Spec: api.JobSpec{WorkDir: "/", Error: "e"}},
			Paths{"/dev/null", "/slurm-7_0.out", "/e"},
		},
		"all given": {
			api.Job{JobID: 7, Shares: []api.Share{{Node: "c2"}}, Spec: api.JobSpec{WorkDir: "/w", Input: "../in", Output: "none", Error: "/logs/%N"}},
			Paths{"/w/../in", "/dev/null", "/logs/c2"},
		},
	} {
		if got := ForJob(&c.job); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
