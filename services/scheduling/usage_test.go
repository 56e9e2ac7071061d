package scheduling_test

import (
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestLimitsOnUseSoFar(t *testing.T) {
	// Two CPUs have been used for four minutes when a second job asks for two, for five.
	for _, c := range []struct{ enforce, limit, want string }{
		{"limits", "GrpTRESMins=cpu=8", "PENDING AssocGrpCPUMinutesLimit"},
		{"limits", "GrpTRESMins=cpu=9", "RUNNING"},
		{"safe", "GrpTRESMins=cpu=17", "PENDING AssocGrpCPUMinutesLimit"},
		{"safe", "GrpTRESMins=cpu=18", "RUNNING"},
		{"limits", "GrpWall=4", "PENDING AssocGrpWallLimit"},
		{"limits", "GrpWall=5", "RUNNING"},
	} {
		t.Run(c.enforce+" "+c.limit, func(t *testing.T) {
			w := newWorld(t, twoNodes+"PriorityDecayHalfLife=0 AccountingStorageEnforce="+c.enforce)
			w.load("Account - lab:" + c.limit + "\nParent - lab\nUser - ann")
			job := api.JobRequest{CPUsPerTask: 2, Time: "5"}
			first := w.submit(job)
			w.pass(4 * time.Minute)
			w.end(first, success)
			w.submit(job)
			w.expect("1 COMPLETED; 2 " + c.want)
		})
	}
}
