// Package migrations holds the ClickHouse schema as numbered steps.
//
// A released file never changes: add the next one. ClickHouse has no transactions for these, so
// every statement must be safe to run twice. Statements end with a semicolon at the end of a line.
package migrations

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

//go:embed *.sql
var files embed.FS

// Migration takes a database from the version before to Version.
type Migration struct {
	Version    uint32
	Name       string
	Statements []string
}

// After returns the migrations that a database at the given version lacks, in order. An empty
// database is at version 0. One that a later release has migrated is an error.
func After(version uint32) ([]Migration, error) {
	names, err := fs.Glob(files, "*.sql")
	if err != nil {
		return nil, err
	}
	if int(version) > len(names) {
		return nil, fmt.Errorf("the database has schema version %d, and this release of Sluice knows only up to %d: upgrade Sluice",
			version, len(names))
	}
	var missing []Migration
	for _, name := range names[version:] {
		version++
		text, err := files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(name, fmt.Sprintf("%03d_", version)) {
			return nil, fmt.Errorf("migration %s should have the number %d", name, version)
		}
		statements := strings.Split(strings.TrimSuffix(string(text), ";\n"), ";\n")
		missing = append(missing, Migration{Version: version, Name: name, Statements: statements})
	}
	return missing, nil
}
