package accounting_test

import (
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestANodeRemovedDuringARestartBecomesAbsent(t *testing.T) {
	s, dsn := newSite(t, api.StoreFlags{}), startEngine(t).DSN()
	expect := func(want string) {
		t.Helper()
		got, err := s.sql("SELECT node, state FROM node_rows FINAL WHERE node = 'c1' ORDER BY log_sequence DESC LIMIT 1")
		if err != nil || got != want {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	}
	stop := s.serve(dsn)
	expect(`["c1","up"]`)
	stop()

	config, err := slurmconf.Parse("ClusterName=test\nNodeName=c2 CPUs=64\nPartitionName=main Nodes=c2 Default=YES\n")
	s.check(err)
	config.Admins = s.config.Admins
	s.append(&events.Configured{Config: *config, Digest: "2"})
	s.serve(dsn)
	expect(`["c1","absent"]`)
}
