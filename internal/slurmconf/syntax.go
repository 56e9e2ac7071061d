package slurmconf

import (
	"fmt"
	"iter"
	"sort"
	"strings"
	"unicode"
)

// pair is one key=value, as written.
type pair struct {
	key, value string
	at         position
}

func (p pair) lowerKey() string { return strings.ToLower(p.key) }

// logicalLine is a line with its continuations, without comments and escapes.
type logicalLine struct {
	text string
	// first is the number of its first line in the file.
	first int
	// breaks are the offsets in text at which its later lines start.
	breaks []int
}

func (l logicalLine) numberAt(offset int) int { return l.first + sort.SearchInts(l.breaks, offset+1) }

func logicalLines(text string) iter.Seq[logicalLine] {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "").Replace(text)
	return func(yield func(logicalLine) bool) {
		var joined strings.Builder
		line, number, quoted := logicalLine{first: 1}, 0, false
		// The added line ends a continuation that the file leaves open.
		for physical := range strings.SplitSeq(text+"\n", "\n") {
			number++
			if unescape(&joined, physical, &quoted) {
				line.breaks = append(line.breaks, joined.Len())
				continue
			}
			if line.text = joined.String(); !yield(line) {
				return
			}
			joined.Reset()
			line, quoted = logicalLine{first: number + 1}, false
		}
	}
}

// unescape copies a line up to its comment, and reports whether a backslash continues it. Any
// other backslash makes the next character plain.
func unescape(out *strings.Builder, line string, quoted *bool) (continued bool) {
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case '"':
			*quoted = !*quoted
		case '#':
			if !*quoted {
				return false
			}
		case '\\':
			rest := trimLeft(line[i+1:])
			if rest == "" || rest[0] == '#' && line[i+1] != '#' && !*quoted {
				return true
			}
			i++
		}
		out.WriteByte(line[i])
	}
	return false
}

// cutPair reads the key=value that starts text. The value is one word, or is in double quotes.
func cutPair(text string) (key, value, rest string, err error) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool { return r != '=' && !unicode.IsSpace(r) })
	key = text[:len(text)-len(rest)]
	rest, found := strings.CutPrefix(trimLeft(rest), "=")
	if key == "" {
		return "", "", "", fmt.Errorf("expected a key before %.40q", text)
	}
	if !found {
		return "", "", "", fmt.Errorf("expected Key=Value, not %.40q (a value with spaces needs double quotes)", key)
	}
	rest = trimLeft(rest)
	if inside, quoted := strings.CutPrefix(rest, `"`); quoted {
		if value, rest, found = strings.Cut(inside, `"`); !found {
			return "", "", "", fmt.Errorf("%.40s: the closing quote is missing", key)
		}
		return key, value, rest, nil
	}
	end := strings.IndexFunc(rest, unicode.IsSpace)
	if end < 0 {
		end = len(rest)
	}
	return key, rest[:end], rest[end:], nil
}

func trimLeft(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }

// splitList splits at commas and drops empty items.
func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
