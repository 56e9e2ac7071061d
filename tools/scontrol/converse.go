package scontrol

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/sluice-hpc/sluice/internal/cli"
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
		words, err := cli.SplitWords(line)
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
