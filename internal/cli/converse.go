package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
)

// Converse runs the commands that lines has, until "exit" or "quit". It goes on after one that fails,
// and then ends with status 1.
func Converse(env *Env, lines *bufio.Scanner, execute func(words []string) error) (status error) {
	for {
		if env.Terminal {
			fmt.Fprint(env.Stdout, env.Name, ": ")
		}
		if err := env.Stdout.Flush(); err != nil || !lines.Scan() {
			return cmp.Or(err, lines.Err(), status)
		}
		words, err := SplitWords(strings.TrimPrefix(lines.Text(), "\ufeff"))
		switch {
		case err != nil:
		case len(words) == 0:
		case strings.EqualFold(words[0], "exit") || strings.EqualFold(words[0], "quit"):
			return status
		default:
			err = execute(words)
		}
		if (&Command{Name: env.Name}).report(env, err) != 0 {
			status = Exit(1)
		}
	}
}

// SplitWords splits a line at the white space outside quotes, and drops the quotes.
func SplitWords(line string) ([]string, error) {
	var (
		words  []string
		word   []byte
		inWord bool
		quote  byte
	)
	for _, c := range []byte(line + " ") {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, inWord = c, true
		case quote == 0 && (c == ' ' || c == '\t'):
			if inWord {
				words = append(words, string(word))
			}
			word, inWord = word[:0], false
		default:
			word, inWord = append(word, c), true
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("the command has a %c that is not closed", quote)
	}
	return words, nil
}
