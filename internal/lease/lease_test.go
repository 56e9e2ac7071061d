package lease_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/lease"
)

func TestAStandbyTakesOverOnceItIsFit(t *testing.T) {
	b := bustest.Start(t)
	ctx, leave := context.WithCancel(t.Context())
	working, standing, ended := make(chan struct{}), make(chan struct{}), make(chan error, 2)
	first := lease.Options{
		Conn: b.Log(t), Service: "s", Eager: true, Logger: slog.New(slog.DiscardHandler), Standing: func() {},
		Fit: func(context.Context) error { return nil },
		Work: func(ctx context.Context) error {
			close(working)
			<-ctx.Done()
			return nil
		},
	}
	go func() { ended <- lease.Hold(ctx, first) }()
	<-working

	errBroken := errors.New("broken")
	var looks atomic.Int32
	second := first
	second.Conn, second.Eager, second.Standing = b.Log(t), false, sync.OnceFunc(func() { close(standing) })
	second.Work = func(context.Context) error { return errBroken }
	second.Fit = func(context.Context) error {
		if ctx.Err() == nil || looks.Add(1) < 3 {
			return errors.New("not yet")
		}
		return nil
	}
	go func() { ended <- lease.Hold(t.Context(), second) }()
	<-standing
	leave()
	if err := errors.Join(<-ended, <-ended); !errors.Is(err, context.Canceled) || !errors.Is(err, errBroken) || looks.Load() != 3 {
		t.Errorf("the instances ended with %q, after %d looks at the standby's fitness", err, looks.Load())
	}
}
