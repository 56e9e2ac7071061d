package usage

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
)

// missing stands for what was not measured.
const missing = "-"

func percentage(part, whole float64) string {
	if whole == 0 {
		return missing
	}
	return fmt.Sprintf("%.0f", min(100*part/whole, 100))
}

// writeTable keeps control characters in an account's name from reaching the terminal.
func writeTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Join(strings.FieldsFunc(cell, unicode.IsControl), "?")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}
