package clickhouse

import (
	"context"
	"errors"
	"slices"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"

	"github.com/sluice-hpc/sluice/internal/sieve"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// listingRows is about what fills a page with sacct's default fields. To plan a query takes
	// ClickHouse as long as to read half as many.
	listingRows = 24_000
	// bareRecordBytes bounds the fields that JSON shows even when they are empty.
	bareRecordBytes = 96
	// blockBytes holds a block of plain jobs' records.
	blockBytes = denseBlockRows * 512
	// listedColumn is the name under which List reads records.
	listedColumn = "listed_record"
)

// The driver would grow a block's buffer a record at a time, and so copy each several times. It has
// only this one hook, for all connections.
func init() {
	column.WithColStrProvider(func(name string) (empty proto.ColStr) {
		if name == listedColumn {
			empty.Buf = make([]byte, 0, blockBytes)
		}
		return empty
	})
}

// Listing is a page of history whose records are still encoded.
type Listing struct {
	// Records holds Count times an api.Record, in MessagePack.
	Records []byte
	Count   int
	Next    string
}

// List is History for a request that names no jobs and wants no steps. It returns only what keep
// lets through of each record, and decodes none.
func (db *DB) List(ctx context.Context, req *api.HistoryRequest, keep *sieve.Sieve, now int64) (*Listing, error) {
	from, err := parseCursor(req.After)
	if err != nil {
		return nil, err
	}
	where, err := conditionsOf(req, selection{}, from.key, now)
	if err != nil {
		return nil, err
	}
	l := lister{keep: keep, duplicates: req.Duplicates, maxRows: listingRows}
	if !unfiltered(req) {
		// With a higher limit ClickHouse would also read the records of the rows that do not match.
		l.maxRows = pageRows
	}
	rows, err := db.conn.Query(tunedFor(ctx, req), pageQuery("job_id, record AS "+listedColumn, where, l.maxRows), where.params...)
	if err != nil {
		return nil, err
	}
	var id uint64
	var encoded []byte
	for err == nil && l.Next == "" && rows.Next() {
		if err = rows.Scan(&id, &encoded); err == nil {
			err = l.add(id, encoded)
		}
	}
	return &l.Listing, errors.Join(err, rows.Close())
}

// lister fills a Listing by the rules of page.add.
type lister struct {
	Listing
	keep                 *sieve.Sieve
	duplicates           bool
	maxRows, rows, bytes int
	// The last record is of the job lastID, and starts at lastStart.
	lastID    uint64
	lastStart int
}

func (l *lister) add(id uint64, encoded []byte) (err error) {
	if !l.duplicates && l.Count > 0 && l.lastID == id {
		l.Records, l.Count = l.Records[:l.lastStart], l.Count-1
	}
	if l.rows == fewRows {
		l.Records = slices.Grow(l.Records, min(len(l.Records)/fewRows*l.maxRows*9/8, pageBytes))
	}
	start := len(l.Records)
	if l.Records, err = l.keep.Append(l.Records, encoded); err != nil {
		return damaged(err)
	}
	l.rows, l.bytes = l.rows+1, l.bytes+jsonBound(l.Records[start:])+bareRecordBytes
	if l.rows <= l.maxRows && (l.bytes <= pageBytes || l.rows == 1) {
		l.Count, l.lastID, l.lastStart = l.Count+1, id, start
		return nil
	}
	var record api.Record
	if _, err := record.UnmarshalMsg(encoded); err != nil {
		return damaged(err)
	}
	l.Records, l.Next = l.Records[:start], cursor{key: keyOf(&record.Job)}.String()
	return nil
}
