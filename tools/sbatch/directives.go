package sbatch

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// maxDirectiveWords bounds the words of all of a script's directives together.
const maxDirectiveWords = 10_000

// header yields the comment lines that come before a script's first command, with their numbers.
func header(script string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(script) {
			number++
			code := strings.TrimSpace(line)
			if code != "" && (code[0] != '#' || !yield(number, strings.TrimSuffix(line, "\n"))) {
				return
			}
		}
	}
}

// DirectiveWords returns the words of the header's lines that start with one of the markers.
func DirectiveWords(script string, markers ...string) ([]string, error) {
	var words []string
	for number, line := range header(script) {
		i := slices.IndexFunc(markers, func(marker string) bool { return strings.HasPrefix(line, marker) })
		if i < 0 {
			continue
		}
		var err error
		if words, err = appendWords(words, line[len(markers[i]):]); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return words, nil
}

func ownWords(script string) ([]string, error) { return DirectiveWords(script, "#SBATCH", "#SLURM ") }

// appendWords splits a directive at white space. Quotes group, a backslash protects the next
// character, and a # outside quotes ends the line. Nothing is expanded.
func appendWords(words []string, line string) ([]string, error) {
	var (
		word   []byte
		inWord bool
		quote  byte
	)
	text := line + " "
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(line):
			i++
			word, inWord = append(word, text[i]), true
		case c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			quote, inWord = c, true
		case c != '#' && c != ' ' && (c < '\t' || c > '\r'):
			word, inWord = append(word, c), true
		default:
			if inWord {
				words, word, inWord = append(words, string(word)), word[:0], false
			}
			if len(words) > maxDirectiveWords {
				return nil, fmt.Errorf("the directives have more than %d words", maxDirectiveWords)
			}
			if c == '#' {
				return words, nil
			}
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("Unmatched `%c` in [%.200s]", quote, line)
	}
	return words, nil
}
