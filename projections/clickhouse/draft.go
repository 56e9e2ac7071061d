package clickhouse

import (
	"context"
	"crypto/rand"
	"strings"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/sluice-hpc/sluice/schemas/migrations"
)

// draftMark is in the name of each table that a rebuild is filling.
const draftMark = "_rebuild_"

// projected are the tables that follow from the log alone.
var projected = []string{"job_rows", "step_rows", "node_rows"}

// Draft makes an empty twin of each table that follows from the log, and returns a DB whose rows
// go there. It shares db's connections. Tables and views that have been dropped are created again.
func (db *DB) Draft(ctx context.Context) (*DB, error) {
	all, err := migrations.After(0)
	if err != nil {
		return nil, err
	}
	for _, migration := range all {
		if err := db.apply(ctx, migration); err != nil {
			return nil, err
		}
	}
	if err := db.DropDrafts(ctx); err != nil {
		return nil, err
	}
	draft := &DB{conn: db.conn, options: db.options, suffix: draftMark + strings.ToLower(rand.Text()[:8])}
	for _, table := range projected {
		if err := db.conn.Exec(ctx, "CREATE TABLE "+table+draft.suffix+" AS "+table); err != nil {
			return nil, err
		}
	}
	return draft, nil
}

// Adopt puts each of a draft's tables in the place of the real one, in one step.
func (db *DB) Adopt(ctx context.Context, draft *DB) error {
	for _, table := range projected {
		if err := db.conn.Exec(ctx, "EXCHANGE TABLES "+table+" AND "+table+draft.suffix); err != nil {
			return err
		}
	}
	return nil
}

// DropDrafts removes the tables that rebuilds have replaced or abandoned.
func (db *DB) DropDrafts(ctx context.Context) error {
	var drafts []struct {
		Name string `ch:"name"`
	}
	err := db.conn.Select(ctx, &drafts, "SELECT name FROM system.tables WHERE database = currentDatabase() AND match(name, {pattern:String})",
		ch.Named("pattern", "^("+strings.Join(projected, "|")+")"+draftMark+"[a-z2-7]+$"))
	for i := 0; err == nil && i < len(drafts); i++ {
		err = db.conn.Exec(ctx, "DROP TABLE IF EXISTS "+drafts[i].Name+" SETTINGS max_table_size_to_drop = 0")
	}
	return err
}
