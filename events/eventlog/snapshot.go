package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/sluice-hpc/sluice/internal/parcel"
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

// Packer takes a state's bytes and keeps them as compressed parts, a small fraction of their size.
type Packer struct {
	partBytes int
	part      []byte
	parcels   [][]byte
	bytes     int
	checksum  uint32
}

// NewPacker returns a Packer that cuts parts of the given size.
func NewPacker(partBytes int) *Packer { return &Packer{partBytes: partBytes} }

// Write never fails.
func (p *Packer) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		fitting := min(len(rest), p.partBytes-len(p.part))
		if p.part, rest = append(p.part, rest[:fitting]...), rest[fitting:]; len(p.part) == p.partBytes {
			p.closePart()
		}
	}
	return len(data), nil
}

func (p *Packer) closePart() {
	if len(p.part) > 0 {
		p.bytes, p.checksum = p.bytes+len(p.part), crc32.Update(p.checksum, crc32.IEEETable, p.part)
		p.parcels, p.part = append(p.parcels, parcel.Wrap(p.part)), p.part[:0]
	}
}

// SaveSnapshot stores a state, and reads it back. Of s, it needs Seq, Nanos and Records.
func (l *Log) SaveSnapshot(ctx context.Context, s Snapshot, state *Packer) error {
	state.closePart()
	s.Bytes, s.checksum, s.parts = state.bytes, state.checksum, len(state.parcels)
	var err error
	for i := 0; err == nil && i < s.parts; i++ {
		err = l.snapshots.put(ctx, append(s.name(), uint64(i+1)), state.parcels[i])
	}
	if err == nil {
		_, err = io.Copy(io.Discard, l.OpenSnapshot(ctx, s))
	}
	if err != nil {
		return errors.Join(fmt.Errorf("save a snapshot: %w", err), l.DropSnapshot(ctx, s))
	}
	return nil
}

// Unpacker reads a stored state, a part at a time. Only a reader that gets to io.EOF knows that it is sound.
type Unpacker struct {
	// Err is what ended the reading early, if anything did.
	Err error

	ctx      context.Context
	log      *Log
	snapshot Snapshot
	fetched  int
	checksum uint32
	part     []byte
	// unread is the end of part.
	unread []byte
}

// OpenSnapshot starts to read a stored state.
func (l *Log) OpenSnapshot(ctx context.Context, s Snapshot) *Unpacker {
	return &Unpacker{ctx: ctx, log: l, snapshot: s}
}

func (u *Unpacker) Read(into []byte) (int, error) {
	for len(u.unread) == 0 && u.Err == nil && u.fetched < u.snapshot.parts {
		u.Err = u.fetch()
	}
	if u.Err != nil || len(u.unread) == 0 {
		return 0, cmp.Or(u.Err, io.EOF)
	}
	count := copy(into, u.unread)
	u.unread = u.unread[count:]
	return count, nil
}

func (u *Unpacker) fetch() (err error) {
	u.fetched++
	u.part, err = u.log.snapshots.get(u.ctx, append(u.snapshot.name(), uint64(u.fetched)), u.part)
	u.unread, u.checksum = u.part, crc32.Update(u.checksum, crc32.IEEETable, u.part)
	if err == nil && u.fetched == u.snapshot.parts && u.checksum != u.snapshot.checksum {
		err = fmt.Errorf("%w: the parts of the snapshot do not belong together", ErrDamaged)
	}
	if errors.Is(err, ErrDamaged) {
		if now, listErr := u.log.Snapshots(u.ctx); listErr == nil && !slices.Contains(now, u.snapshot) {
			return ErrWithdrawn
		}
	}
	return err
}

// DropSnapshot removes a snapshot.
func (l *Log) DropSnapshot(ctx context.Context, s Snapshot) error {
	return l.snapshots.purge(ctx, l.snapshots.subject(s.name())+".*")
}
