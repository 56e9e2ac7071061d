package client

import (
	"errors"
	"io"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestAPassingCauseDoesNotHideALastingOne(t *testing.T) {
	unavailable := api.Errorf(api.CodeUnavailable, "Resource temporarily unavailable")
	var causes tally
	for i, step := range []struct{ heard, want string }{
		{"no leader", "no leader"}, {"disk is full", "disk is full"}, {"disk is full", "disk is full"}, {"disconnected", "disk is full"},
	} {
		got, _ := errors.AsType[*api.Error](causes.commonest(unavailable.WithDetail("%s", step.heard)))
		if got.Detail != step.want {
			t.Errorf("after refusal %d the cause is %q, want %q", i, got.Detail, step.want)
		}
	}
	if got := causes.commonest(io.EOF); !errors.Is(got, io.EOF) {
		t.Errorf("a lost connection was reported as %v", got)
	}
}
