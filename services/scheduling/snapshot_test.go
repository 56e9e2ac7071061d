package scheduling_test

import (
	"testing"

	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/services/scheduling"
)

func TestAStoredSnapshotOpensWhole(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Array: "1-5%2", Licenses: "cad"})
	w.submit(api.JobRequest{Dependency: "afterok:1"})
	w.submit(api.JobRequest{Hold: true})
	w.end(2, failure)
	ask(w, "ann", "k", scheduling.Cancel, api.CancelRequest{Filter: ids("1_2")})
	w.settle()
	fresh, err := w.state.Snapshot()
	if err != nil {
		t.Fatal(err)
	}

	stored := golden.Bytes(t, "snapshot-1.msgpack", fresh)
	if w.state, err = cluster.Restore(stored); err != nil {
		t.Fatal(err)
	}
	w.expect("1_[4-5%2] PENDING JobArrayTaskLimit; 1_1 FAILED NonZeroExitCode; 1_2 COMPLETING; 1_3 RUNNING; " +
		"6 PENDING Dependency; 7 PENDING JobHeldUser")
	rewritten, err := w.state.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	golden.NothingLost(t, stored, rewritten)
}
