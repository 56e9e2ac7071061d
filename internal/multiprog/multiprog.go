// Package multiprog reads the file of srun --multi-prog, which gives each rank a command.
package multiprog

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxBytes bounds a file.
const MaxBytes = 1 << 20

// File is a list of rules. The first that names a rank counts.
type File struct{ rules []rule }

type rule struct {
	line int
	// spans is empty for "*".
	spans []span
	// command is unsplit, since quotes decide where %t and %o are replaced.
	command string
}

type span struct{ first, last int }

// Parse reads lines of "RANKS PROGRAM [ARGUMENT...]". A backslash at the end continues a line.
func Parse(text string) (*File, error) {
	file, number, joined := &File{}, 0, strings.Builder{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff") + "\n\n") {
		number++
		line = strings.TrimRight(line, "\r\n")
		if joined.Len() == 0 && strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			joined.WriteString(line[:len(line)-1])
			continue
		}
		if line = strings.TrimSpace(joined.String() + line); line != "" {
			r, err := parseRule(line)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", number, err)
			}
			r.line = number
			file.rules = append(file.rules, r)
		}
		joined.Reset()
	}
	return file, nil
}

func parseRule(line string) (rule, error) {
	end := strings.IndexAny(line, " \t")
	if end < 0 {
		return rule{}, errors.New("no program follows the ranks")
	}
	r := rule{command: line[end:]}
	if _, closed := words(r.command, 0, 0); !closed {
		return r, errors.New("a quote is not closed")
	}
	if line[:end] == "*" {
		return r, nil
	}
	for item := range strings.SplitSeq(line[:end], ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, badFirst := strconv.ParseUint(from, 10, 30)
		last, badLast := strconv.ParseUint(to, 10, 30)
		if badFirst != nil || badLast != nil || first > last {
			return r, fmt.Errorf("Invalid task range specification (%.40s)", item)
		}
		r.spans = append(r.spans, span{int(first), int(last)})
	}
	return r, nil
}

// Tasks is one more than the highest rank that the file names.
func (f *File) Tasks() (count int) {
	for _, r := range f.rules {
		for _, s := range r.spans {
			count = max(count, s.last+1)
		}
	}
	return count
}

// IsOpenEnded reports whether the file has a "*", and so says nothing of how many tasks there are.
func (f *File) IsOpenEnded() bool {
	return slices.ContainsFunc(f.rules, func(r rule) bool { return r.spans == nil })
}

// Commands returns the command of each of so many ranks.
func (f *File) Commands(tasks int) ([][]string, error) {
	commands, left := make([][]string, tasks), tasks
	for _, r := range f.rules {
		spans, offset := r.spans, 0
		if spans == nil {
			spans = []span{{0, tasks - 1}}
		}
		for _, s := range spans {
			if s.last >= tasks {
				return nil, fmt.Errorf("line %d: Invalid task id, %d >= ntasks (%d)", r.line, s.last, tasks)
			}
			for rank := s.first; rank <= s.last && left > 0; rank, offset = rank+1, offset+1 {
				if commands[rank] == nil {
					commands[rank], _ = words(r.command, rank, offset)
					left--
				}
			}
		}
	}
	for rank, command := range commands {
		if command == nil {
			return nil, fmt.Errorf("No executable program specified for this task: %d", rank)
		}
	}
	return commands, nil
}

// words splits a command at white space. Single quotes and a backslash keep text as it is.
func words(command string, rank, offset int) (argv []string, closed bool) {
	var word []byte
	inWord, quoted := false, false
	for i := 0; i < len(command); i++ {
		c, rest := command[i], command[i:]
		switch {
		case c == '\'':
			quoted = !quoted
		case quoted:
			word = append(word, c)
		case c == ' ' || c == '\t':
			if inWord {
				argv, word, inWord = append(argv, string(word)), word[:0], false
			}
			continue
		case c == '\\' && len(rest) > 1:
			word, i = append(word, rest[1]), i+1
		case strings.HasPrefix(rest, "%t"):
			word, i = strconv.AppendInt(word, int64(rank), 10), i+1
		case strings.HasPrefix(rest, "%o"):
			word, i = strconv.AppendInt(word, int64(offset), 10), i+1
		default:
			word = append(word, c)
		}
		inWord = true
	}
	if inWord {
		argv = append(argv, string(word))
	}
	return argv, !quoted
}
