package stepclient_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestSteps(t *testing.T) {
	t.Parallel()
	cluster := clustertest.Start(t, clustertest.Options{})
	for name, test := range map[string]func(*testing.T, *allocation){
		"every node's task gets the input, and its output and exit come back": testRoundTrip,
	} {
		t.Run(name, func(t *testing.T) { test(t, allocate(t, cluster)) })
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func testRoundTrip(t *testing.T, a *allocation) {
	out, exits := a.run(a.create(2, `echo "$SLURMD_NODENAME $(cat)"; echo oops >&2; exit 3`), "hello")
	expect(t, "lines", slices.Sorted(strings.Lines(out)), []string{"n1 hello\n", "n2 hello\n", "oops\n", "oops\n"})
	expect(t, "exits", exits, map[int]api.Exit{0: {Code: 3}, 1: {Code: 3}})
}
