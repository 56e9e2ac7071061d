// Package linelabel puts a task's rank before each line of its output, as srun --label does.
package linelabel

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
)

// Width is the number of digits in the highest rank of so many tasks.
func Width(tasks int) int { return len(strconv.Itoa(max(tasks-1, 0))) }

// flushBytes bounds the buffer, since labels can make text several times as long.
const flushBytes = 256 << 10

// Writer labels the lines of several tasks on one stream. It is not safe for concurrent use.
type Writer struct {
	to    io.Writer
	width int
	// midLine says that the last line, which is rank's, has not ended.
	midLine bool
	rank    int
	buffer  []byte
}

// NewWriter pads ranks to width digits. With a width of 0, text passes unchanged.
func NewWriter(to io.Writer, width int) *Writer { return &Writer{to: to, width: width} }

// Write adds a task's text. If another task's line is unfinished, it ends that line first.
func (w *Writer) Write(rank int, text []byte) error {
	if w.width == 0 {
		_, err := w.to.Write(text)
		return err
	}
	if w.midLine && w.rank != rank {
		w.buffer, w.midLine = append(w.buffer, '\n'), false
	}
	label := fmt.Sprintf("%*d: ", w.width, rank)
	for line := range bytes.Lines(text) {
		if !w.midLine {
			w.buffer = append(w.buffer, label...)
		}
		w.buffer = append(w.buffer, line...)
		w.midLine, w.rank = line[len(line)-1] != '\n', rank
		if len(w.buffer) >= flushBytes {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return w.flush()
}

// EndLine finishes the last line, if it is rank's and has a label and no end.
func (w *Writer) EndLine(rank int) error {
	if w.midLine && w.rank == rank {
		w.buffer, w.midLine = append(w.buffer, '\n'), false
	}
	return w.flush()
}

func (w *Writer) flush() (err error) {
	if len(w.buffer) > 0 {
		_, err = w.to.Write(w.buffer)
		w.buffer = w.buffer[:0]
	}
	return err
}
