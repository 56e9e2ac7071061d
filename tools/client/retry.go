package client

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 400 * time.Millisecond
	// A bus that is stopping turns good tokens away, so one refusal proves nothing.
	maxTokenRefusals = 3
)

// retry calls attempt until it succeeds, fails in a way that will not pass, or time is up.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	began, tokenRefusals := time.Now(), 0
	var causes tally
	for failures := 0; ; failures++ {
		err := attempt()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case isUntrusted(err):
			return fmt.Errorf("%w; %s must name the cluster's ca.pem", err, locate.EnvCA)
		case !mayPass(err):
			return err
		case errors.Is(err, nats.ErrAuthorization):
			tokenRefusals++
		case failures == 0 && !isTimeout(err):
			began = time.Now() // The outage began only now, however long the attempt had been running.
		}
		err = causes.commonest(err)
		left := min(c.retryFor, api.KeyWindow/2) - time.Since(began)
		if left <= 0 || tokenRefusals == maxTokenRefusals {
			return giveUp(err)
		}
		if pause.For(ctx, min(pauseAfter(failures), left)) != nil {
			return ctx.Err()
		}
	}
}

// tally counts the reasons that a cluster gives for being unavailable. The last may be a passing one,
// as when a service is just trying another bus server because every disk is full.
type tally struct {
	counts map[string]int
	most   *api.Error
}

// commonest counts a refusal and returns the most frequent so far. Any other error comes back as it is.
func (t *tally) commonest(err error) error {
	refusal, refused := errors.AsType[*api.Error](err)
	if !refused {
		return err
	}
	if t.counts == nil {
		t.counts, t.most = map[string]int{}, refusal
	}
	if t.counts[refusal.Detail]++; t.counts[refusal.Detail] >= t.counts[t.most.Detail] {
		t.most = refusal
	}
	return t.most
}

// pauseAfter is random, so that the clients of a cluster that restarts do not return together.
func pauseAfter(failures int) time.Duration {
	most := min(shortestPause<<min(failures, 10), longestPause)
	return most/2 + rand.N(most/2)
}

func mayPass(err error) bool {
	var refusal *api.Error
	if errors.As(err, &refusal) {
		return refusal.Code == api.CodeUnavailable
	}
	return !errors.Is(err, ErrClosed) && !errors.Is(err, fs.ErrPermission)
}

func giveUp(err error) error {
	switch {
	case api.HasCode(err, api.CodeUnavailable):
		return err
	case errors.Is(err, nats.ErrAuthorization):
		return badToken("the cluster did not accept the token")
	case isTimeout(err):
		return &unreachableError{kind: ErrTimeout, cause: err}
	default:
		return &unreachableError{kind: ErrUnreachable, cause: err}
	}
}

func isUntrusted(err error) bool { return errors.As(err, new(x509.UnknownAuthorityError)) }

func isTimeout(err error) bool {
	var network net.Error
	return errors.Is(err, nats.ErrTimeout) || errors.As(err, &network) && network.Timeout()
}
