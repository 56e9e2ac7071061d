package main

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice-hpc/sluice/internal/pause"
)

const pollInterval = 100 * time.Millisecond

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// eventually polls until probe succeeds. Past patience, it returns probe's last error.
func eventually(ctx context.Context, patience time.Duration, probe func() error) error {
	for began := time.Now(); ; {
		err := probe()
		if err == nil {
			return nil
		}
		if time.Since(began) > patience {
			return fmt.Errorf("after %v: %w", patience, err)
		}
		if cause := pause.For(ctx, pollInterval); cause != nil {
			return fmt.Errorf("%w: %w", cause, err)
		}
	}
}
