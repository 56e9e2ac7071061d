package commands

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cli/clitest"
)

func TestOptionsAreDistinctAndExplained(t *testing.T) {
	for _, command := range All() {
		seen := map[string]bool{}
		for _, option := range command.Options() {
			if option.Help+option.Refused+option.Ignored == "" {
				t.Errorf("%s %s has no help", command.Name, option.Name())
			}
			names := append([]string{option.Long}, option.Aliases...)
			if option.Short != 0 {
				names = append(names, "-"+string(rune(option.Short)))
			}
			for _, name := range names {
				if name != "" && seen[name] {
					t.Errorf("%s has %s twice", command.Name, name)
				}
				seen[name] = true
			}
		}
	}
}

func TestSlurmCommandsAnswerWithoutACluster(t *testing.T) {
	for _, command := range slurmCommands() {
		for option, want := range map[string]string{
			"--version": "slurm 24.11.0\n",
			"--help":    "Usage: " + command.Name,
			"--usage":   "Usage: " + command.Name,
		} {
			session := clitest.New(command.Name, option)
			status := command.Main(t.Context(), session.Env)
			if status != 0 || !strings.HasPrefix(session.Output(), want) {
				t.Errorf("%s %s: status %d and %.80q, want 0 and %q", command.Name, option, status, session.Output(), want)
			}
		}
	}
}

func TestRunLeavesOtherProgramsAlone(t *testing.T) {
	if _, found := Run(t.Context(), []string{"/usr/bin/sluiced", "up"}); found {
		t.Error("sluiced was taken for a client command")
	}
}
