package slurmconf

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"text/tabwriter"
)

// Check writes what Sluice makes of each key in a slurm.conf and beside it, and returns Load's
// error. An unsupported key is not an error.
func Check(w io.Writer, path string) error {
	cfg, findings, loadErr := Load(path)
	rows := distinct(findings)
	totals := map[Class]int{}
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		totals[row.Class]++
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\n", row.where(filepath.Dir(path)), row.title(), row.Class, row.Reason)
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(table.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
	if loadErr != nil {
		return loadErr
	}
	_, err := fmt.Fprintf(w, "\nThe configuration is valid. Nodes: %d. Partitions: %d. Keys: %d honoured, %d not needed, %d unsupported.\n",
		len(cfg.Nodes), len(cfg.Partitions), totals[ClassHonoured], totals[ClassNotNeeded], totals[ClassUnsupported])
	return err
}

// row is a finding, and how many later lines have the same one.
type row struct {
	Finding
	more int
}

func distinct(findings []Finding) []row {
	var rows []row
	index := map[Finding]int{}
	for _, finding := range findings {
		alike := Finding{Section: finding.Section, Key: finding.Key, Class: finding.Class, Reason: finding.Reason}
		if i, seen := index[alike]; seen {
			rows[i].more++
			continue
		}
		index[alike] = len(rows)
		rows = append(rows, row{Finding: finding})
	}
	return rows
}

func (r row) where(dir string) string {
	at := position{file: r.File, line: r.Line}
	if short, err := filepath.Rel(dir, r.File); err == nil && filepath.IsLocal(short) {
		at.file = short
	}
	if r.more > 0 {
		return fmt.Sprintf("%s (+%d)", at, r.more)
	}
	return at.String()
}

// title sets the keys of a node or partition under the key that starts their line.
func (r row) title() string {
	if r.Section == "" || isFile(r.Section) || r.Section == r.Key {
		return r.Key
	}
	return r.Section + ": " + r.Key
}
