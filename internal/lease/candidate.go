// Package lease picks the one instance of a service that works, by heartbeats outside the log.
//
// It provides liveness only. For a moment two instances may both think that they are active, and it
// is the log's fence that keeps one of them from writing.
package lease

import "time"

const (
	// beatInterval is how often every instance, active or not, says that it is there.
	beatInterval = 250 * time.Millisecond
	// patience is the beats that an active instance may miss: enough to move to another bus server.
	patience = 10
	// firstPatience is how long a new instance listens before it concludes that there is no other.
	firstPatience = 4
	// courtesy is how much longer a standby waits if another is ahead of it.
	courtesy = 4
)

// beat is one instance's heartbeat.
type beat struct {
	Instance string `json:"instance"`
	// Term is zero for a standby. Of two active instances, the one with the higher term stays.
	Term int64 `json:"term,omitempty"`
	// Leaving says that the instance has stopped working, so nobody need wait for its silence.
	Leaving bool `json:"leaving,omitempty"`
}

// candidate is one instance's view of the contest. It reads no clock and does no I/O.
type candidate struct {
	beat
	highestTerm int64
	// wait is the silent beats that are left before the lease counts as vacant.
	wait int
	// sinceRival is the beats since a standby that goes first was heard.
	sinceRival int
	heardSelf  bool
}

func newCandidate(instance string) *candidate {
	return &candidate{beat: beat{Instance: instance}, wait: firstPatience, sinceRival: courtesy}
}

// hear takes a beat, and reports whether this instance must stop working.
func (c *candidate) hear(b beat) (outranked bool) {
	switch {
	case b.Instance == c.Instance:
		c.heardSelf = true
		return false
	case b.Term == 0:
		if b.Instance < c.Instance && !b.Leaving {
			c.sinceRival = 0
		}
		return false
	case b.Leaving:
		if b.Term >= c.highestTerm {
			c.wait = 0
		}
		return false
	}
	c.wait, c.highestTerm = patience, max(c.highestTerm, b.Term)
	return c.Term != 0 && (b.Term > c.Term || b.Term == c.Term && b.Instance < c.Instance)
}

// tick ends one interval. It counts as silence only if this instance's own beat came back in it, so
// a pause of this process, or of its way to the bus, is not blamed on the active one.
func (c *candidate) tick() {
	if c.heardSelf {
		c.wait, c.sinceRival, c.heardSelf = c.wait-1, c.sinceRival+1, false
	}
}

// vacant reports whether this standby should take over.
func (c *candidate) vacant() bool {
	return c.Term == 0 && c.wait <= 0 && (c.sinceRival >= courtesy || c.wait <= -courtesy)
}

// claim starts a term. The clock lets a restarted instance outrank those that it has not heard yet.
func (c *candidate) claim(now time.Time) {
	c.Term = max(c.highestTerm+1, now.UnixMilli())
	c.highestTerm = c.Term
}

func (c *candidate) resign() { c.Term, c.wait = 0, patience }
