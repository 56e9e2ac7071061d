package archive

import (
	"slices"

	"github.com/sluice-hpc/sluice/events/eventlog"
)

// minSnapshotSegments is the least that the log grows between snapshots. A restart folds that much
// in a fraction of a second.
const minSnapshotSegments = 2

// snapshotDue reports whether to take a snapshot, given how many records the fold holds now.
//
// The log must have grown by the size of the last one, which keeps the work on snapshots in
// proportion to the work on the log. Or else a large state must have halved, since a restart would
// load all of it only to forget most.
func snapshotDue(snapshots []eventlog.Snapshot, archived []eventlog.Span, records, segmentBytes int) bool {
	var last eventlog.Snapshot
	for _, snapshot := range snapshots {
		if !snapshot.Unfinished {
			last = snapshot
		}
	}
	var growth int
	for _, span := range archived {
		if span.Last > last.Seq {
			growth += segmentBytes
		}
	}
	least := minSnapshotSegments * segmentBytes
	return growth >= max(least, last.Bytes) || last.Bytes > least && records < last.Records/2
}

// surplus picks the snapshots to remove, from a list that is oldest first. One goes if the gap that
// it leaves is at most half the gap's distance from the newest. So the newest two always stay, and
// the number kept grows with the logarithm of the log's length.
func surplus(snapshots []eventlog.Snapshot) (drop []eventlog.Snapshot) {
	finished := slices.DeleteFunc(slices.Clone(snapshots), func(s eventlog.Snapshot) bool { return s.Unfinished })
	if len(finished) == 0 {
		return nil
	}
	newest := finished[len(finished)-1].Seq
	for _, snapshot := range snapshots {
		if snapshot.Unfinished && snapshot.Seq < newest {
			drop = append(drop, snapshot)
		}
	}
	var before uint64
	for i, snapshot := range finished[:len(finished)-1] {
		if after := finished[i+1].Seq; after-before <= (newest-after)/2 {
			drop = append(drop, snapshot)
		} else {
			before = snapshot.Seq
		}
	}
	return drop
}
