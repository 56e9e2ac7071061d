package sql

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// format prints a result. The writer keeps its first error for whoever flushes it.
type format func(*bufio.Writer, result) error

type result struct {
	names  []string
	rows   [][]json.RawMessage
	header bool
}

func resultOf(reply *api.SQLReply, header bool) (result, error) {
	r := result{rows: make([][]json.RawMessage, len(reply.Rows)), header: header && len(reply.Columns) > 0}
	for _, column := range reply.Columns {
		r.names = append(r.names, column.Name)
	}
	for i, row := range reply.Rows {
		if err := json.Unmarshal([]byte(row), &r.rows[i]); err != nil || len(r.rows[i]) != len(r.names) {
			return r, fmt.Errorf("row %d of the reply is unreadable", i+1)
		}
	}
	return r, nil
}

// lines gives the header and the rows as text, which goes through escape. Lists and maps stay JSON.
func (r result) lines(null string, escape func(string) string) (lines [][]string) {
	if r.header {
		lines = append(lines, nil)
		for _, name := range r.names {
			lines[0] = append(lines[0], escape(name))
		}
	}
	for _, row := range r.rows {
		line := make([]string, len(row))
		for i, value := range row {
			text := string(value)
			if text == "null" {
				line[i] = null
				continue
			}
			_ = json.Unmarshal(value, &text) // What is not a string stays as it is.
			line[i] = escape(text)
		}
		lines = append(lines, line)
	}
	return lines
}

func writeTable(w *bufio.Writer, r result) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, line := range r.lines("NULL", printable) {
		fmt.Fprintln(table, strings.Join(line, "\t"))
	}
	return table.Flush()
}

// printable keeps what users put in job names from steering an administrator's terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

func writeTSV(w *bufio.Writer, r result) error {
	for _, line := range r.lines(`\N`, strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`).Replace) {
		fmt.Fprintln(w, strings.Join(line, "\t"))
	}
	return nil
}

func writeCSV(w *bufio.Writer, r result) error {
	return csv.NewWriter(w).WriteAll(r.lines("", func(text string) string { return text }))
}

func writeJSON(w *bufio.Writer, r result) error {
	for _, row := range r.rows {
		members := make([]string, len(row))
		for i, value := range row {
			name, _ := json.Marshal(r.names[i]) // A string always encodes.
			members[i] = string(name) + ":" + string(value)
		}
		fmt.Fprintf(w, "{%s}\n", strings.Join(members, ","))
	}
	return nil
}
