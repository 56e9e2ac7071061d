package main

import (
	"context"
	"fmt"
	"time"
)

const pollInterval = 100 * time.Millisecond

func sleep(ctx context.Context, period time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(period):
		return nil
	}
}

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
		if cause := sleep(ctx, pollInterval); cause != nil {
			return fmt.Errorf("%w: %w", cause, err)
		}
	}
}
