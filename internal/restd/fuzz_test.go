package restd

import (
	"testing"

	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/tools/client"
)

// FuzzBodies holds that no body makes the reading of a submission or of a record panic.
func FuzzBodies(f *testing.F) {
	f.Add(`{"script": "#!/bin/sh", "job": {"nodes": [1, 2], "environment": {"A": 1}, "time_limit": {"set": true, "number": 5}}}`)
	f.Add("job: &j {tasks: 2, flags: [X]}\njobs: [{<<: *j}]\nqos: [{name: a, preempt: {exempt_time: 5}}]")
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func([]byte) (any, error){parseJSON, parseYAML} {
			value, _ := parse([]byte(text))
			c := &call{version: slurmdata.V42, Caller: &front.Caller{Client: client.Offline("ann", nil)}}
			c.body, _ = value.(map[string]any)
			if components, err := c.readSubmission(); err == nil && components[0].Script == "" {
				t.Error("a job with no script was accepted")
			}
			for _, kind := range postables() {
				records, _ := c.postedList(kind.part)
				for _, record := range records {
					if posted, err := kind.part.Read(c.version, record); err == nil {
						kind.changes(&posted)
					}
				}
			}
		}
	})
}
