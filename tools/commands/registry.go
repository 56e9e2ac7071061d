package commands

import (
	"github.com/sluice-hpc/sluice/internal/cli"
)

// slurmCommands are those that a link of the same name runs.
func slurmCommands() []*cli.Command {
	return []*cli.Command{
		// One a line, by name.
	}
}

// ownCommands run only as "sluice NAME".
func ownCommands() []*cli.Command {
	return []*cli.Command{
		helpCommand(),
		versionCommand(),
	}
}
