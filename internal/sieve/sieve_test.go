package sieve_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/internal/sieve"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var job = api.Job{
	JobID: 7, State: api.Failed, Exit: api.Exit{Code: 3}, Array: &api.ArrayPart{JobID: 5},
	Spec: api.JobSpec{Name: strings.Repeat("n", 300), Account: "lab", Resources: api.Resources{Tasks: 2, MinNodes: 1}},
}

func TestKeepsWhatIsNamed(t *testing.T) {
	encoded, _ := job.MarshalMsg(nil)
	for paths, want := range map[string]api.Job{
		"":                                  {},
		"exit job_id reason array":          {JobID: 7, Exit: job.Exit, Array: job.Array},
		"spec.account spec.resources.tasks": {Spec: api.JobSpec{Account: "lab", Resources: api.Resources{Tasks: 2}}},
		"spec.name spec spec.qos state":     {Spec: job.Spec, State: api.Failed},
	} {
		keep, err := sieve.For[api.Job](strings.Fields(paths)...)
		if err != nil {
			t.Fatal(err)
		}
		kept, err := keep.Append([]byte("x"), encoded)
		if err != nil {
			t.Fatal(err)
		}
		var got api.Job
		if rest, err := got.UnmarshalMsg(kept[1:]); err != nil || len(rest) > 0 || !cmp.Equal(want, got) {
			t.Errorf("%s: %v, %d bytes over\n%s", paths, err, len(rest), cmp.Diff(want, got))
		}
	}
}

func TestRefusesUnknownFields(t *testing.T) {
	for _, path := range []string{"", "State", "spec.", "spec.nme", "state.x", "array.tasks"} {
		if _, err := sieve.For[api.Job]("spec", path); err == nil {
			t.Errorf("%q was accepted", path)
		}
	}
}

func TestNoticesAValueThatIsCutShort(t *testing.T) {
	encoded, _ := job.MarshalMsg(nil)
	keep, _ := sieve.For[api.Job]("spec.name", "exit")
	for size := range encoded {
		if _, err := keep.Append(nil, encoded[:size]); err == nil {
			t.Errorf("%d of %d bytes were accepted", size, len(encoded))
		}
	}
}
