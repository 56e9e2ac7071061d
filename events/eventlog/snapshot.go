package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
)

// Snapshot describes the stored state after some frame. The log does not look into it.
type Snapshot struct {
	Seq uint64
	// Nanos is log time.
	Nanos int64
	// Records is how many job records the state holds.
	Records int
	Bytes   int
	// Unfinished means that it is being written, or that its writer died.
	Unfinished bool

	// checksum keeps apart two releases' snapshots of one frame.
	checksum uint32
	parts    int
}

// ErrWithdrawn means that a snapshot has been removed since it was listed.
var ErrWithdrawn = errors.New("the snapshot has been removed")

// name is what the labels of a snapshot's parts begin with. They end with the part's number, from 1.
func (s Snapshot) name() []uint64 {
	return []uint64{s.Seq, uint64(s.Nanos), uint64(s.Records), uint64(s.Bytes), uint64(s.checksum), uint64(s.parts)}
}

// Snapshots lists the snapshots, oldest first.
func (l *Log) Snapshots(ctx context.Context) ([]Snapshot, error) {
	labels, _, err := l.snapshots.list(ctx, len(Snapshot{}.name())+1)
	finished := map[Snapshot]bool{}
	for _, n := range labels {
		s := Snapshot{Seq: n[0], Nanos: int64(n[1]), Records: int(n[2]), Bytes: int(n[3]), checksum: uint32(n[4]), parts: int(n[5])}
		finished[s] = finished[s] || n[6] == n[5]
	}
	var list []Snapshot
	for s, done := range finished {
		s.Unfinished = !done
		list = append(list, s)
	}
	slices.SortFunc(list, func(a, b Snapshot) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.checksum, b.checksum)) })
	return list, err
}

// SaveSnapshot stores a state in parts, and reads it back. Of s, it needs Seq, Nanos and Records.
func (l *Log) SaveSnapshot(ctx context.Context, s Snapshot, state []byte, partBytes int) error {
	parts := slices.Collect(slices.Chunk(state, partBytes))
	s.Bytes, s.checksum, s.parts = len(state), crc32.ChecksumIEEE(state), len(parts)
	var err error
	for i := 0; err == nil && i < len(parts); i++ {
		err = l.snapshots.put(ctx, append(s.name(), uint64(i+1)), parts[i])
	}
	if err == nil {
		err = l.readParts(ctx, s, func([]byte) {})
	}
	if err != nil {
		return errors.Join(fmt.Errorf("save a snapshot: %w", err), l.DropSnapshot(ctx, s))
	}
	return nil
}

// LoadSnapshot returns a stored state.
func (l *Log) LoadSnapshot(ctx context.Context, s Snapshot) ([]byte, error) {
	var parts [][]byte
	err := l.readParts(ctx, s, func(part []byte) { parts = append(parts, part) })
	if errors.Is(err, ErrDamaged) {
		if now, listErr := l.Snapshots(ctx); listErr == nil && !slices.Contains(now, s) {
			return nil, ErrWithdrawn
		}
	}
	if err != nil {
		return nil, err
	}
	return slices.Concat(parts...), nil
}

func (l *Log) readParts(ctx context.Context, s Snapshot, take func([]byte)) error {
	var checksum uint32
	for i := range s.parts {
		part, err := l.snapshots.get(ctx, append(s.name(), uint64(i+1)))
		if err != nil {
			return err
		}
		checksum = crc32.Update(checksum, crc32.IEEETable, part)
		take(part)
	}
	if checksum != s.checksum {
		return fmt.Errorf("%w: the parts of the snapshot do not belong together", ErrDamaged)
	}
	return nil
}

// DropSnapshot removes a snapshot.
func (l *Log) DropSnapshot(ctx context.Context, s Snapshot) error {
	return l.snapshots.purge(ctx, l.snapshots.subject(s.name())+".*")
}
