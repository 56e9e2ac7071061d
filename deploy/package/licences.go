package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/chdb"
)

// copyright precedes the text of the Apache licence. The engine's own package names it, and has no copy.
const copyright = `Sluice is licensed under the Apache License, Version 2.0, which follows.
licenses/programs.txt has the licences of what is built into sluice and sluiced.

` + chdb.InstallDir + `/%s is an unchanged build of chDB
(https://github.com/chdb-io/chdb), which is ClickHouse
(https://github.com/ClickHouse/ClickHouse) as a library. Both are the work of
their own authors, under that same licence. licenses/engine.txt has the licences
of the libraries inside it, as it reports them. Some of those are the LGPL.

`

const engineQuery = `SELECT arrayStringConcat(arraySort(groupUniqArray(library_name)), ', ') AS names, license_text AS text
	FROM system.licenses GROUP BY text ORDER BY names, text`

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// notice is a licence, and what it covers.
type notice struct{ Names, Text string }

// licences returns the texts that must go with the programs and the engine, by file name.
func licences(ctx context.Context, r release, state string) (map[string]string, error) {
	apache, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	programs, err := programNotices(ctx)
	if err != nil {
		return nil, err
	}
	engine, err := engineNotices(ctx, r, state)
	if err != nil {
		return nil, err
	}
	return map[string]string{
		"copyright":             fmt.Sprintf(copyright, filepath.Base(r.engine)) + string(apache),
		"licenses/programs.txt": joinNotices(programs),
		"licenses/engine.txt":   joinNotices(engine),
	}, nil
}

// programNotices covers Go, the modules that are linked in, and the workbench's scripts.
func programNotices(ctx context.Context) ([]notice, error) {
	const format = `{{if .Standard}}Go={{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}={{.Module.Dir}}{{end}}`
	listing, err := output(ctx, []string{"CGO_ENABLED=1"}, "go", "list", "-deps", "-f", format, "./tools/sluice", "./tools/sluiced")
	if err != nil {
		return nil, err
	}
	dirs := map[string]string{"The workbench's scripts": "internal/workbench/pages/lib"}
	for line := range strings.Lines(string(listing)) {
		name, dir, _ := strings.Cut(strings.TrimSpace(line), "=")
		dirs[name] = dir
	}
	var notices []notice
	for _, name := range slices.Sorted(maps.Keys(dirs)) {
		text, err := licencesIn(dirs[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		notices = append(notices, notice{name, text})
	}
	return notices, nil
}

func licencesIn(dir string) (string, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, file := range files {
		if file.IsDir() || !licenceName.MatchString(file.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return "", err
		}
		texts = append(texts, string(text))
	}
	if len(texts) == 0 {
		return "", fmt.Errorf("no licence in %s", dir)
	}
	return strings.Join(texts, "\n"), nil
}

// engineNotices asks the engine, in a cluster that lasts for one query.
func engineNotices(ctx context.Context, r release, state string) ([]notice, error) {
	rows, err := output(ctx, []string{chdb.LibPathEnv + "=" + r.engine},
		r.server, "up", "--state", state, "--clickhouse", "embedded", "--", r.client, "sql", "--format", "json", engineQuery)
	if err != nil {
		return nil, err
	}
	var notices []notice
	for row := range bytes.Lines(rows) {
		var n notice
		if err := json.Unmarshal(row, &n); err != nil {
			return nil, fmt.Errorf("the engine's licences: %w", err)
		}
		notices = append(notices, n)
	}
	return notices, nil
}

func joinNotices(notices []notice) string {
	var out strings.Builder
	for _, n := range notices {
		fmt.Fprintf(&out, "======== %s\n\n%s\n\n", n.Names, strings.TrimSpace(n.Text))
	}
	return out.String()
}
