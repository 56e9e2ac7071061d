package clickhouse

import (
	"context"
	"database/sql"
	"errors"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// WritePayloads keeps scripts and environments.
func (db *DB) WritePayloads(ctx context.Context, kept []payloads.Payload) error {
	return insert(ctx, db, "payloads (hash, content)", kept, func(p payloads.Payload) []any { return []any{p.Hash, p.Content} })
}

// JobPayloads says whose a job is, and names its script and environment.
type JobPayloads struct {
	User, ScriptHash, EnvHash string
}

// PayloadsOf looks up a job. An unknown one is api.ErrInvalidJobID.
func (db *DB) PayloadsOf(ctx context.Context, jobID uint64) (p JobPayloads, err error) {
	// These never change, so any row of the job will do.
	err = db.conn.QueryRow(ctx, "SELECT user, script_hash, env_hash FROM job_rows WHERE job_id = {id:UInt64} LIMIT 1",
		ch.Named("id", jobID)).Scan(&p.User, &p.ScriptHash, &p.EnvHash)
	if errors.Is(err, sql.ErrNoRows) {
		err = api.ErrInvalidJobID
	}
	return p, err
}

// Payload returns a script or an environment. Its content is empty if it was not kept.
func (db *DB) Payload(ctx context.Context, hash string) (payloads.Payload, error) {
	p := payloads.Payload{Hash: hash}
	err := db.conn.QueryRow(ctx, "SELECT any(content) FROM payloads WHERE hash = {hash:String}", ch.Named("hash", hash)).Scan(&p.Content)
	return p, err
}
