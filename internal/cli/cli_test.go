package cli_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/cli/clitest"
	"github.com/sluice-hpc/sluice/internal/getopt"
)

func endingWith(err error) *cli.Command {
	return &cli.Command{Name: "demo", SyntaxStatus: 255, Run: func(_ context.Context, env *cli.Env) error {
		fmt.Fprintln(env.Stdout, "output")
		return err
	}}
}

func TestEndings(t *testing.T) {
	for _, c := range []struct {
		err     error
		status  int
		message string
	}{
		{nil, 0, ""},
		{cli.Exit(3), 3, ""},
		{errors.New("one\ntwo"), 1, "demo: error: one\ndemo: error: two\n"},
		{cli.Failf("slurm_load_jobs error: %s", "100%"), 1, "slurm_load_jobs error: 100%\n"},
		{getopt.SyntaxError("bad"), 255, "demo: bad\nTry \"demo --help\" for more information\n"},
	} {
		session := clitest.New("demo")
		status := endingWith(c.err).Main(t.Context(), session.Env)
		if got := session.Output(); status != c.status || got != "output\n"+c.message {
			t.Errorf("%v gave %d and %q, want %d and %q", c.err, status, got, c.status, c.message)
		}
	}
}

func TestAClosedPipeIsQuietButOtherLossesAreNot(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err = errors.Join(err, reader.Close()); err != nil {
		t.Fatal(err)
	}
	run := func() (int, string) {
		session := clitest.New("demo")
		session.Stdout = bufio.NewWriter(writer)
		return endingWith(nil).Main(t.Context(), session.Env), session.Output()
	}
	if status, message := run(); status != 141 || message != "" {
		t.Errorf("a closed pipe gave %d and %q", status, message)
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	if status, message := run(); status != 1 || !strings.HasPrefix(message, "demo: error: write") {
		t.Errorf("a failed write gave %d and %q", status, message)
	}
}

func TestStatesReadBackByNameAndCode(t *testing.T) {
	for _, name := range cli.SplitList(cli.JobStateNames()) {
		state, ok := cli.ParseJobState(strings.ToLower(name))
		byCode, _ := cli.ParseJobState(cli.JobStateCode(state))
		if !ok || string(state) != name || byCode != state {
			t.Errorf("%s reads as %q, and by its code as %q", name, state, byCode)
		}
	}
}

func TestCheckClusters(t *testing.T) {
	for list, valid := range map[string]bool{"": true, "all": true, "Conf,conf": true, "conf,other": false} {
		if err := cli.CheckClusters(list, "conf"); (err == nil) != valid {
			t.Errorf("-M %q gave %v", list, err)
		}
	}
}
