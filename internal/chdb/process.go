package chdb

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// process is one life of the engine.
type process struct {
	cmd      *exec.Cmd
	lifeline io.Closer
	logPath  string
	exited   chan struct{}
}

func (p *process) awaitPort(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("it is not listening; see %s", p.logPath))
	defer cancel()
	for {
		if knock(address) == nil {
			return nil
		}
		select {
		case <-p.exited:
			return p.failure()
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

func (p *process) end() {
	_ = p.lifeline.Close()
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// failure says why the process has exited.
func (p *process) failure() error {
	const maxQuotedBytes = 400
	log, _ := os.ReadFile(p.logPath)
	if len(log) == 0 || !p.cmd.ProcessState.Exited() {
		return fmt.Errorf("%s; see %s", p.cmd.ProcessState, p.logPath)
	}
	return fmt.Errorf("%s: %.*s; see %s", p.cmd.ProcessState, maxQuotedBytes, firstLines(string(log), 1), p.logPath)
}
