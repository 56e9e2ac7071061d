package stepclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"time"

	"github.com/pierrec/lz4/v4"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	defaultFanout   = 8
	defaultPatience = time.Minute
	// ordersPatience is how long a node gets to learn of a job that has just started.
	ordersPatience = 5 * time.Second
)

// Source is a file to broadcast.
type Source struct {
	File    stepio.File
	Content io.Reader
}

// BroadcastOptions tune a broadcast. The zero value is a good one.
type BroadcastOptions struct {
	Compress bool
	// PieceBytes is at most, and by default, stepio.MaxPieceBytes.
	PieceBytes int
	// Fanout is how many nodes are sent to at once.
	Fanout int
	// Patience is how long a node may fail to answer.
	Patience time.Duration
	// PathOn, if set, gives a file another path on each node.
	PathOn func(node, path string) string
}

type broadcast struct {
	BroadcastOptions
	conn  *client.Client
	nodes []Node
	turns chan struct{}

	batch stepio.Batch
	// pieces wait to fill a request, so that small files share one.
	pieces []stepio.Piece
	bytes  int
}

// Broadcast reads each source once and writes it on every node, whose RunID names the job's attempt.
// A file appears whole or not at all. The first failure ends it, with a NodeError for each node that failed.
func Broadcast(ctx context.Context, conn *client.Client, nodes []Node, sources []Source, o BroadcastOptions) (err error) {
	o.PieceBytes = min(cmp.Or(o.PieceBytes, stepio.MaxPieceBytes), stepio.MaxPieceBytes)
	o.Patience = cmp.Or(o.Patience, defaultPatience)
	b := &broadcast{
		BroadcastOptions: o, conn: conn, nodes: nodes,
		turns: make(chan struct{}, cmp.Or(o.Fanout, defaultFanout)), batch: stepio.Batch{Sender: rand.Text()},
	}
	for i := 0; i < len(sources) && err == nil; i++ {
		err = b.add(ctx, sources[i])
	}
	if err == nil {
		err = b.send(ctx)
	}
	if err != nil {
		b.discard(ctx, sources)
	}
	return err
}

func (b *broadcast) add(ctx context.Context, source Source) error {
	for offset, last := int64(0), false; !last; offset += int64(b.PieceBytes) {
		data, err := io.ReadAll(io.LimitReader(source.Content, int64(b.PieceBytes)))
		if err != nil {
			return err
		}
		last = len(data) < b.PieceBytes
		piece := stepio.Piece{File: source.File, Offset: offset, Data: data, Last: last}
		if b.Compress {
			compress(&piece)
		}
		if b.bytes+len(piece.Data) > stepio.MaxPieceBytes || len(b.pieces) == stepio.MaxPieces {
			if err := b.send(ctx); err != nil {
				return err
			}
		}
		b.pieces, b.bytes = append(b.pieces, piece), b.bytes+len(piece.Data)
	}
	return nil
}

// compress leaves alone a piece that would not shrink.
func compress(piece *stepio.Piece) {
	packed := make([]byte, len(piece.Data))
	if size, err := lz4.CompressBlock(piece.Data, packed, nil); err == nil && size > 0 {
		piece.Data, piece.Compressed = packed[:size], true
	}
}

func (b *broadcast) send(ctx context.Context) error {
	pieces := b.pieces
	b.pieces, b.bytes = nil, 0
	b.batch.Serial++
	return onEach(b.nodes, func(_ int, node Node) error {
		request := &stepio.BroadcastRequest{RunID: node.RunID.Attempt(), Batch: b.batch, Pieces: slices.Clone(pieces)}
		for i := 0; b.PathOn != nil && i < len(pieces); i++ {
			request.Pieces[i].File.Path = b.PathOn(node.Name, pieces[i].File.Path)
		}
		q := question{node: node.Name, op: stepio.OpBroadcast, request: request, reply: new(api.Empty), turns: b.turns}
		patient, awaitsOrders := forUpTo(b.Patience), forUpTo(ordersPatience)
		return q.ask(ctx, b.conn, func(err error) bool {
			return patient(err) && (!isUnknown(err) || awaitsOrders(err))
		})
	})
}

// discard removes unfinished files from the nodes that answer soon.
func (b *broadcast) discard(ctx context.Context, sources []Source) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	for some := range slices.Chunk(sources, stepio.MaxPieces) {
		b.pieces = nil
		for _, source := range some {
			b.pieces = append(b.pieces, stepio.Piece{File: source.File, Discard: true})
		}
		_ = b.send(ctx) // The first error says more.
	}
}
