// Package clickhouse keeps the history of jobs in ClickHouse, and answers questions about it. The
// same code serves the embedded engine and a site's own server.
//
// A row carries the sequence of the frame that it stems from, and the highest wins. So rows may be
// written again, in any order, and no answer changes.
package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/sluice-hpc/sluice/schemas/migrations"
)

const (
	defaultDatabase = "sluice"
	// MaxQueries is how many queries may run at once and still leave a connection for inserts.
	MaxQueries = 8

	codeUnknownDatabase = 81
)

// DB is a database with the current schema. It is safe for concurrent use.
type DB struct {
	conn    ch.Conn
	options ch.Options
	// suffix ends the names of the tables that a draft writes to.
	suffix string
}

// Open connects to the database that dsn names, and creates or migrates it as needed.
func Open(ctx context.Context, dsn string) (*DB, error) {
	options, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	conn, err := ch.Open(options)
	if err != nil {
		return nil, err
	}
	db := &DB{conn: conn, options: *options}
	var exception *ch.Exception
	if err = db.migrate(ctx); errors.As(err, &exception) && exception.Code == codeUnknownDatabase {
		if err = db.create(ctx); err == nil {
			err = db.migrate(ctx)
		}
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Close ends the connections.
func (db *DB) Close() error { return db.conn.Close() }

func parseDSN(dsn string) (*ch.Options, error) {
	options, err := ch.ParseDSN(dsn)
	var quoting *url.Error
	if errors.As(err, &quoting) {
		err = quoting.Err // The rest repeats the DSN, password and all.
	}
	if err == nil && options.Protocol != ch.Native {
		err = errors.New("it names the HTTP interface")
	}
	if err != nil {
		return nil, fmt.Errorf("the DSN is not like clickhouse://USER:PASSWORD@HOST:9000/DATABASE: %w", err)
	}
	options.Auth.Database = cmp.Or(options.Auth.Database, defaultDatabase)
	options.DialTimeout = cmp.Or(options.DialTimeout, 3*time.Second)
	options.MaxOpenConns, options.MaxIdleConns = MaxQueries+2, MaxQueries+2
	// A row must be there when its insert returns, and an index must not bring back a replaced one.
	options.Settings["async_insert"] = 0
	options.Settings["use_skip_indexes_if_final"] = 1
	options.Settings["use_skip_indexes_if_final_exact_mode"] = 1
	return options, nil
}

func (db *DB) create(ctx context.Context) error {
	options := db.options
	options.Auth.Database = ""
	conn, err := ch.Open(&options)
	if err != nil {
		return err
	}
	err = conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS {name:Identifier}", ch.Named("name", db.options.Auth.Database))
	return errors.Join(err, conn.Close())
}

func (db *DB) migrate(ctx context.Context) error {
	err := db.conn.Exec(ctx, `CREATE TABLE IF NOT EXISTS migrations (version UInt32, name String, applied DateTime DEFAULT now())
		ENGINE = ReplacingMergeTree ORDER BY version`)
	if err != nil {
		return err
	}
	var version uint32
	if err := db.conn.QueryRow(ctx, "SELECT max(version) FROM migrations").Scan(&version); err != nil {
		return err
	}
	missing, err := migrations.After(version)
	if err != nil {
		return err
	}
	for _, migration := range missing {
		if err := db.apply(ctx, migration); err != nil {
			return err
		}
		if err := insert(ctx, db, "migrations (version, name)", []migrations.Migration{migration},
			func(m migrations.Migration) []any { return []any{m.Version, m.Name} }); err != nil {
			return err
		}
	}
	return nil
}

func (db *DB) apply(ctx context.Context, migration migrations.Migration) error {
	for _, statement := range migration.Statements {
		if err := db.conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("migration %s: %w", migration.Name, err)
		}
	}
	return nil
}

// each calls take for every row of a query's result.
func (db *DB) each(ctx context.Context, query string, params []any, take func(scan func(...any) error) error) error {
	rows, err := db.conn.Query(ctx, query, params...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = take(rows.Scan)
	}
	return errors.Join(err, rows.Close())
}
