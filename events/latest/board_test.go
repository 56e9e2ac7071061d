package latest

import (
	"testing"

	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
)

func TestWatchersGetTheLatestValue(t *testing.T) {
	bus := bustest.Start(t)
	open := func() *Board {
		board, err := Open(t.Context(), bus.Log(t), 1)
		logtest.Must(t, err)
		return board
	}
	poster, early := open(), open()
	shows := func(board *Board, since int64) func() bool {
		return func() bool { return board.Plan.Get().Since == since }
	}
	logtest.Must(t, early.Plan.Watch(t.Context()))
	if plan := early.Plan.Get(); plan.Since != 0 || plan.Starts != nil {
		t.Errorf("before the first post: %+v", plan)
	}
	logtest.Must(t, poster.Plan.Post(&Plan{Since: 1}))
	logtest.Must(t, poster.Plan.Post(&Plan{Since: 2}))
	logtest.Await(t, "the second plan", shows(early, 2))

	late := open()
	logtest.Await(t, "the plan from before the watch", func() bool { return late.Plan.Watch(t.Context()) == nil && shows(late, 2)() })

	// An array that announces four billion items.
	logtest.Must(t, poster.Plan.conn.Publish(planSubject, []byte("\x81\xa6starts\xdd\xff\xff\xff\xff")))
	logtest.Await(t, "a damaged plan to count as none", shows(early, 0))

	bus.Restart(t) // The stream is in memory, and goes with the server.
	logtest.Await(t, "a plan after a restart", func() bool { return poster.Plan.Post(&Plan{Since: 3}) == nil && shows(early, 3)() })
}
