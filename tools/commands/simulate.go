package commands

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/simulateopts"
)

// server is the program that holds the scheduler. This one stays small without it.
const server = "sluiced"

func simulateCommand() *cli.Command {
	return simulateopts.Command(func(_ context.Context, env *cli.Env) error {
		path, err := findServer()
		if err != nil {
			return fmt.Errorf("simulating takes %s, beside this program or on PATH: %w", server, err)
		}
		return syscall.Exec(path, slices.Concat([]string{server, "simulate"}, env.Args), env.Environ())
	})
}

func findServer() (string, error) {
	self, err := os.Executable()
	if beside := filepath.Join(filepath.Dir(self), server); err == nil {
		if _, err := os.Stat(beside); err == nil {
			return beside, nil
		}
	}
	return exec.LookPath(server)
}
