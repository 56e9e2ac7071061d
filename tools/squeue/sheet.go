package squeue

import (
	"github.com/sluice-hpc/sluice/internal/columns"
)

// sheet gathers a listing. It keeps each row's text and sort keys, which are a tenth of the job, and
// makes them while the server works on the next page.
type sheet struct {
	layout *columns.Layout[row]
	sorter *columns.Sorter[row]
	// unfold has arrays printed task by task. Those are kept in folded, by their places.
	unfold bool
	folded map[int]row
	lines  [][]byte
}

func newSheet(layout *columns.Layout[row], order columns.Order[row], unfold bool) *sheet {
	return &sheet{layout: layout, sorter: order.NewSorter(), unfold: unfold, folded: map[int]row{}}
}

// textBytes is how much text is allocated at a time.
const textBytes = 64 << 10

func (s *sheet) add(rows []row) {
	var line, text []byte
	for _, job := range rows {
		if s.sorter.Add(job); s.unfold && isFolded(job) {
			s.folded[len(s.lines)], s.lines = new(*job), append(s.lines, nil)
			continue
		}
		if line = s.layout.AppendRow(line[:0], job); len(line) > cap(text)-len(text) {
			text = make([]byte, 0, min(len(line)*len(rows), textBytes))
		}
		text = append(text, line...)
		s.lines = append(s.lines, text[len(text)-len(line):])
	}
}

// sorted yields the lines. Slurm leaves ties in no set order; here they keep the server's, which is by id.
func (s *sheet) sorted(yield func([]byte) bool) {
	for _, place := range s.sorter.Places() {
		if array := s.folded[place]; array != nil {
			for line := range s.layout.Lines(eachTask([]row{array})) {
				if !yield(line) {
					return
				}
			}
		} else if !yield(s.lines[place]) {
			return
		}
	}
}
