package audit

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/events"
)

// Anchor is a head hash that was kept away from the log, at any earlier moment.
type Anchor struct {
	// Seq is the frame that had the hash, or 0 if that was not kept.
	Seq  uint64
	Hash events.Hash
	met  bool
}

// ParseAnchor reads "HASH" or "SEQUENCE:HASH".
func ParseAnchor(text string) (*Anchor, error) {
	var anchor Anchor
	var seqErr error
	digits := strings.TrimSpace(text)
	if seq, rest, found := strings.Cut(digits, ":"); found {
		anchor.Seq, seqErr = strconv.ParseUint(seq, 10, 64)
		digits = rest
	}
	hash, err := hex.DecodeString(digits)
	if err != nil || seqErr != nil || len(hash) != len(anchor.Hash) {
		return nil, fmt.Errorf("invalid head hash %.90q: expected 64 hexadecimal digits, with or without SEQUENCE: before them", text)
	}
	anchor.Hash = events.Hash(hash)
	return &anchor, nil
}

// Pass holds the anchor against each position of a log in turn.
func (a *Anchor) Pass(at events.Position) error {
	switch {
	case at.Hash == a.Hash && (a.Seq == 0 || a.Seq == at.Seq):
		a.Seq, a.met = at.Seq, true
	case a.Seq == at.Seq:
		return problemf(at.Seq, "or an earlier one was altered, and the chain made anew: the hash there is %s, not %s", at.Hash, a.Hash)
	}
	return nil
}

// Met returns an error unless the log, which ends at head, has passed through the anchor.
func (a *Anchor) Met(head events.Position) error {
	switch {
	case a.met:
		return nil
	case a.Seq > head.Seq:
		return problemf(head.Seq+1, "is missing: the log ends at frame %d, but the head hash is of frame %d", head.Seq, a.Seq)
	}
	return &Problem{Seq: 1, Text: fmt.Sprintf("no frame from 1 to %d has the head hash %s: the log was altered or cut short, or is another cluster's", head.Seq, a.Hash)}
}
