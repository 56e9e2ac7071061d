package lease

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	subjects = "sluice.lease."
	// heardBuffer holds the beats that pile up while this process is paused. Later ones are dropped.
	heardBuffer = 1024
	// fitTimeout bounds one look at whether this instance could work.
	fitTimeout = 2 * time.Second
	// farewellTimeout bounds the wait for the last beat to leave.
	farewellTimeout = 500 * time.Millisecond
)

// Options describe one instance of a service.
type Options struct {
	// Conn is a connection to the log's account, where no user or agent can send or hear a beat.
	Conn    *nats.Conn
	Service string
	// Eager skips the first wait, where no other instance is expected.
	Eager bool
	// Fit returns nil unless this instance is known to be unable to work. It may do so while the log
	// has no leader, and Work then has to wait for one.
	Fit func(context.Context) error
	// Work is the service. It returns nil to become a standby again, and an error to end Hold.
	Work func(context.Context) error
	// Standing is called whenever this standby hears that another instance is active.
	Standing func()
	Logger   *slog.Logger
}

type holder struct {
	Options
	*candidate
	// verdict is set while Fit runs, and worked and stop while Work does.
	verdict, worked chan error
	stop            context.CancelFunc
	unfit           string
}

// Hold runs Work whenever this instance is the active one, until ctx ends or Work fails.
func Hold(ctx context.Context, options Options) error {
	host, _ := os.Hostname() // The name only helps people who read the log file.
	h := &holder{Options: options, candidate: newCandidate(host + "/" + rand.Text()[:8])}
	heard := make(chan *nats.Msg, heardBuffer)
	sub, err := h.Conn.ChanSubscribe(subjects+h.Service, heard)
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	defer h.leave()
	if h.Eager {
		h.wait = 0
	}
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for h.consider(ctx); err == nil; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case msg := <-heard:
			h.receive(ctx, msg)
		case <-ticker.C:
			h.tick()
			h.send()
			h.consider(ctx)
		case unfit := <-h.verdict:
			h.judge(ctx, unfit)
		case err = <-h.worked:
			h.stop()
			h.worked = nil
			if err == nil && ctx.Err() == nil {
				h.Logger.Warn("another instance has taken over; this one is now a standby")
				h.resign()
			}
		}
	}
	return err
}

func (h *holder) receive(ctx context.Context, msg *nats.Msg) {
	var b beat
	if json.Unmarshal(msg.Data, &b) != nil {
		return
	}
	switch {
	case h.hear(b):
		h.stop()
	case b.Leaving:
		h.consider(ctx)
	case h.Term == 0 && b.Term != 0 && b.Instance != h.Instance:
		h.Standing()
	}
}

// send drops a beat that cannot go now, since it would say nothing when it came.
func (h *holder) send() {
	if data, err := json.Marshal(h.beat); err == nil && h.Conn.IsConnected() {
		_ = h.Conn.Publish(subjects+h.Service, data) // The others notice a beat that is lost.
	}
}

func (h *holder) consider(ctx context.Context) {
	if !h.vacant() || h.verdict != nil {
		return
	}
	verdict := make(chan error, 1)
	h.verdict = verdict
	go func() {
		ctx, cancel := context.WithTimeout(ctx, fitTimeout)
		defer cancel()
		verdict <- h.Fit(ctx)
	}()
}

func (h *holder) judge(ctx context.Context, unfit error) {
	h.verdict = nil
	switch {
	case !h.vacant() || ctx.Err() != nil:
	case unfit == nil:
		h.begin(ctx)
	case unfit.Error() != h.unfit:
		h.unfit = unfit.Error()
		h.Logger.Warn("no instance is active, and this one cannot take over yet", "cause", unfit)
	}
}

func (h *holder) begin(ctx context.Context) {
	h.claim(time.Now())
	h.send()
	h.Logger.Info("this instance is now active", "instance", h.Instance)
	worked := make(chan error, 1)
	ctx, h.stop = context.WithCancel(ctx)
	h.worked, h.unfit = worked, ""
	go func() {
		if err := h.Work(ctx); ctx.Err() == nil {
			worked <- err
		}
		close(worked)
	}()
}

// leave ends the work, and then tells the standbys that they need not wait.
func (h *holder) leave() {
	if h.worked != nil {
		h.stop()
		<-h.worked
	}
	h.Leaving = true
	h.send()
	_ = h.Conn.FlushTimeout(farewellTimeout) // Otherwise they wait for silence.
}
