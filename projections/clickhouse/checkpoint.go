package clickhouse

import "context"

// Checkpoint is the last frame of the log whose changes are all in the database.
type Checkpoint struct {
	Sequence uint64
	// Hash is the log's running hash at that frame.
	Hash string
}

// Checkpoint returns the highest checkpoint saved, or the zero one.
func (db *DB) Checkpoint(ctx context.Context) (c Checkpoint, err error) {
	err = db.conn.QueryRow(ctx, "SELECT max(log_sequence), argMax(log_hash, log_sequence) FROM checkpoint").Scan(&c.Sequence, &c.Hash)
	return c, err
}

// SaveCheckpoint records c. Write everything that it covers first.
func (db *DB) SaveCheckpoint(ctx context.Context, c Checkpoint) error {
	return insert(ctx, db, "checkpoint (log_sequence, log_hash)", []Checkpoint{c},
		func(c Checkpoint) []any { return []any{c.Sequence, c.Hash} })
}

// ResetCheckpoint records c in place of any other, even a higher one.
func (db *DB) ResetCheckpoint(ctx context.Context, c Checkpoint) error {
	if err := db.conn.Exec(ctx, "TRUNCATE TABLE checkpoint"); err != nil {
		return err
	}
	return db.SaveCheckpoint(ctx, c)
}
