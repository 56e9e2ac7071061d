package cluster

import (
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestASelectorTakesOneStepOfEachJob(t *testing.T) {
	for _, c := range []struct {
		ids   []api.Value
		taken bool
	}{
		{[]api.Value{"41", "41"}, true},
		{[]api.Value{"41.0", "41.0", "42.1", "43"}, true},
		{[]api.Value{"41_1.0", "41_2.batch"}, true},
		{[]api.Value{"41.0", "41.1"}, false},
		{[]api.Value{"41.0", "42", "41"}, false},
	} {
		if _, err := NewSelector(api.JobFilter{IDs: c.ids}); (err == nil) != c.taken {
			t.Errorf("%v gives %v", c.ids, err)
		}
	}
}
