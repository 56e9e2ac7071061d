// Package pause is a sleep that a context can end.
package pause

import (
	"context"
	"time"
)

// For returns nil after the period, or the context's cause if that ends first.
func For(ctx context.Context, period time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(period):
		return nil
	}
}
