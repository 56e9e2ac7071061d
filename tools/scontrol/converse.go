package scontrol

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// maxLineBytes leaves room for a list of a hundred thousand job ids.
const maxLineBytes = 1 << 20

// converse runs the commands on standard input. As in Slurm, piped commands are echoed after the
// prompt, so the output reads like a session at a terminal.
func (s *session) converse(ctx context.Context) error {
	file, isFile := s.env.Stdin.(*os.File)
	echo := !isFile || !term.IsTerminal(int(file.Fd()))
	lines := bufio.NewScanner(s.env.Stdin)
	lines.Buffer(nil, maxLineBytes)
	var last []string
	for !s.done {
		fmt.Fprint(s.env.Stdout, "scontrol: ")
		if err := s.env.Stdout.Flush(); err != nil {
			return err
		}
		if !lines.Scan() {
			fmt.Fprintln(s.env.Stdout)
			break
		}
		line := strings.TrimPrefix(lines.Text(), "\ufeff")
		if echo {
			fmt.Fprintln(s.env.Stdout, line)
		}
		words, err := splitWords(line)
		if len(words) == 1 && words[0] == "!!" {
			words = last
		}
		if err != nil {
			s.fail(err)
		} else if len(words) > 0 {
			last = words
			s.execute(ctx, words)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a command is longer than %d bytes", maxLineBytes)
	}
	return lines.Err()
}

// splitWords splits a line at the white space outside quotes, and drops the quotes.
func splitWords(line string) ([]string, error) {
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
