package daemon

import (
	"log/slog"
	"testing"
)

func TestAProcessIsNotReadyBeforeItsFirstCheckHasPassed(t *testing.T) {
	asked, answer := make(chan struct{}, 1), make(chan error)
	p, err := launch(t.Context(), Surroundings{Logger: slog.New(slog.DiscardHandler)}, nil, func(p *Process) error {
		p.watch("the bus", func() error {
			asked <- struct{}{}
			return <-answer
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if <-asked; p.readiness() == nil {
		t.Error("it is ready while the first check is under way")
	}
	answer <- nil
	<-asked
	if err := p.readiness(); err != nil {
		t.Errorf("after the check has passed: %v", err)
	}
	p.cancel()
	close(answer)
	if err := p.Stop(); err != nil {
		t.Error(err)
	}
}
