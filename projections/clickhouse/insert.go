package clickhouse

import (
	"context"
	"errors"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// blockRows is how many rows are sent at a time. The driver then fills the same buffers again, where
// growing them to hold every row would make garbage of five times their size. The server joins the blocks.
const blockRows = 1024

// insert writes items in one statement. The target is a table with its columns.
func insert[T any](ctx context.Context, db *DB, target string, items []T, values func(T) []any) error {
	if len(items) == 0 {
		return nil
	}
	batch, err := db.conn.PrepareBatch(ctx, "INSERT INTO "+target)
	if err != nil {
		return err
	}
	for i, item := range items {
		if i > 0 && i%blockRows == 0 {
			if err := sendBlock(ctx, batch); err != nil {
				return err
			}
		}
		if err := batch.Append(values(item)...); err != nil {
			return errors.Join(err, batch.Close())
		}
	}
	return batch.Send()
}

// sendBlock gives up when ctx ends, which the driver's Flush does not. After an error the batch is not the caller's.
func sendBlock(ctx context.Context, batch driver.Batch) error {
	sent := make(chan error)
	go func() {
		err := batch.Flush()
		select {
		case sent <- err:
			if err == nil {
				return
			}
		case <-ctx.Done():
		}
		_ = batch.Abort() // It only frees the connection.
	}()
	select {
	case err := <-sent:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
