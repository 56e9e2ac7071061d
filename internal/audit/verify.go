// Package audit reads the log for people: it tells what each event means, reads and writes exports,
// and verifies that a log is whole and that the scheduler kept its promises.
package audit

import (
	"errors"
	"fmt"

	"github.com/sluice-hpc/sluice/events"
)

// Problem is the first thing found wrong with a log.
type Problem struct {
	// Seq is the frame at fault, or the first that may be.
	Seq  uint64
	Text string
}

func (p *Problem) Error() string { return p.Text }

// problemf words a problem. The format follows "frame N ", and may quote a forged log.
func problemf(seq uint64, format string, args ...any) *Problem {
	return &Problem{Seq: seq, Text: oneLine(fmt.Sprintf("frame %d ", seq) + fmt.Sprintf(format, args...))}
}

// Verifier checks a log from its first frame on: the hash chain, the fences, and the scheduler's
// invariants. It shares no code with the fold, which passes over facts that make no sense.
type Verifier struct {
	chain *events.Chain
	// vouched is the last frame that a later writer's hash has confirmed.
	vouched uint64
	writers map[events.Writer]lastFrame
	ledger  *ledger
	events  int
}

type lastFrame struct {
	events.Header
	seq uint64
}

// NewVerifier returns a verifier that expects frame 1.
func NewVerifier() *Verifier {
	return &Verifier{chain: events.NewChain(events.Position{}), writers: map[events.Writer]lastFrame{}, ledger: newLedger()}
}

// Position is the end of the frames so far.
func (v *Verifier) Position() events.Position { return v.chain.Position() }

// Events counts the events so far.
func (v *Verifier) Events() int { return v.events }

// Jobs counts the jobs submitted so far, and each task of an array as one.
func (v *Verifier) Jobs() int { return v.ledger.submitted }

// Next checks the next frame, and returns it decoded. Its error is a *Problem, after which the
// verifier is of no further use.
func (v *Verifier) Next(stored events.Stored) (*events.Entry, error) {
	entry, err := v.chain.Next(stored)
	if err != nil {
		return nil, v.locate(stored)
	}
	v.vouched = max(v.vouched, entry.Seen)
	if err := v.checkFence(entry); err != nil {
		return nil, problemf(entry.Seq, "breaks the fence: %v", err)
	}
	if err := v.ledger.enter(entry); err != nil {
		return nil, problemf(entry.Seq, "breaks an invariant: %v", err)
	}
	v.events += len(entry.Events)
	return entry, nil
}

// locate says, as exactly as can be known, why the chain refused a frame.
func (v *Verifier) locate(stored events.Stored) *Problem {
	expected := v.Position().Seq + 1
	frame, err := events.Decode(stored.Data)
	switch {
	case stored.Seq < expected:
		return problemf(stored.Seq, "is out of order: it comes again after frame %d", expected-1)
	case stored.Seq > expected:
		return problemf(expected, "is missing or out of order: frame %d is in its place", stored.Seq)
	case errors.Is(err, events.ErrNewerFormat):
		return problemf(expected, "was altered, or has %v", err)
	case err != nil:
		return problemf(expected, "was altered: %v", err)
	case frame.Seen >= expected:
		return problemf(expected, "is out of order: its writer had already seen frame %d", frame.Seen)
	case frame.Seen <= v.vouched:
		return problemf(expected, "was altered: its hash of the log up to frame %d is not the one that other frames confirm", frame.Seen)
	case frame.Seen == v.vouched+1:
		return problemf(frame.Seen, "was altered: it is not what the writer of frame %d saw", expected)
	}
	return problemf(v.vouched+1, "or one after it, up to frame %d, was altered: they are not what the writer of frame %d saw", frame.Seen, expected)
}

func (v *Verifier) checkFence(entry *events.Entry) error {
	last, known := v.writers[entry.Writer]
	v.writers[entry.Writer] = lastFrame{entry.Header, entry.Seq}
	switch {
	case !known:
		return nil
	case entry.Term < last.Term:
		return fmt.Errorf("%q wrote in term %d after term %d had begun", entry.Writer, entry.Term, last.Term)
	case entry.Term == last.Term && entry.Instance != last.Instance:
		return fmt.Errorf("term %d of %q has two instances, %q and %q", entry.Term, entry.Writer, last.Instance, entry.Instance)
	case entry.Term == last.Term && entry.Serial <= last.Serial:
		return fmt.Errorf("%q wrote its frame number %d after number %d", entry.Writer, entry.Serial, last.Serial)
	case len(entry.Events) > 0 && entry.Seen < last.seq:
		return fmt.Errorf("%q decided without having read its own frame %d", entry.Writer, last.seq)
	}
	return nil
}
