package glidein

import (
	"log/slog"
	"testing"

	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

func TestAPoolThatReturnsBeforeItsPilotsAreCancelledIsTendedAgain(t *testing.T) {
	url := bustest.Start(t).URL
	saved := []api.Preset{{Owner: "ann", Name: "osg", Glidein: &api.Glidein{Max: 1, Interval: 30}}}
	var presets []api.Preset
	starts := 0
	keeper := &Keeper{
		Presets: func() []api.Preset { return presets },
		Logger:  slog.New(slog.DiscardHandler),
		Connect: func(user string) (*client.Client, error) {
			starts++
			conn, err := client.ForUser(user, func() string { return "" }, url, nil)
			if err == nil {
				conn.Close() // So that cancelling fails.
			}
			return conn, err
		},
	}
	pools := map[poolName]*kept{}
	for _, presets = range [][]api.Preset{saved, nil, saved, saved} {
		keeper.follow(t.Context(), pools)
	}
	if starts != 2 {
		t.Errorf("the pool was started %d times, and not twice", starts)
	}
}
