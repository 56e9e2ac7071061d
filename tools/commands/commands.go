// Package commands lists the client commands and picks the one that a process was called as.
package commands

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/version"
)

//go:generate go test -run TestManual -update

// Program is the name of the binary that holds every command.
const Program = "sluice"

// Names returns the names of Slurm's commands, each of which is installed as a link.
func Names() []string { return slices.Sorted(maps.Keys(linked())) }

// Run runs the command that argv[0] names: one of Names, or Program. For any other name it does
// nothing, and found is false.
func Run(ctx context.Context, argv []string) (status int, found bool) {
	name, args := filepath.Base(argv[0]), argv[1:]
	if name == Program {
		return RunProgram(ctx, args), true
	}
	if command := linked()[name]; command != nil {
		return command().Main(ctx, cli.ProcessEnv(args)), true
	}
	return 0, false
}

// RunProgram runs "sluice ARGS...".
func RunProgram(ctx context.Context, args []string) int {
	name := "help"
	if len(args) > 0 {
		name, args = args[0], args[1:]
	}
	switch name {
	case "-h", "--help":
		name = "help"
	case "-V", "--version":
		name = "version"
	}
	env := cli.ProcessEnv(args)
	command := find(All(), name)
	if command == nil {
		env.Stderrf("%s: error: %v", Program, errUnknown(name))
		return 1
	}
	return command.Main(ctx, env)
}

// All returns every command. Sluice's own are named as they are typed: "sluice version".
func All() []*cli.Command {
	own := ownCommands()
	for _, command := range own {
		command.Name = Program + " " + command.Name
	}
	return append(slurmCommands(), own...)
}

func find(among []*cli.Command, name string) *cli.Command {
	i := slices.IndexFunc(among, func(c *cli.Command) bool { return c.Name == name || c.Name == Program+" "+name })
	if i < 0 {
		return nil
	}
	return among[i]
}

func errUnknown(name string) error {
	return fmt.Errorf("unknown command %q; %q lists them", name, Program+" help")
}

func helpCommand() *cli.Command {
	return &cli.Command{
		Name: "help", Summary: "List the commands, or describe one.", Usage: []string{"[command]"}, Options: cli.HelpOnly,
		Run: func(_ context.Context, env *cli.Env) error {
			operands, err := env.Parse(cli.HelpOnly())
			if err != nil {
				return err
			}
			if len(operands) == 0 {
				writeOverview(env.Stdout)
				return nil
			}
			command := find(All(), operands[0])
			if command == nil {
				return errUnknown(operands[0])
			}
			command.WriteHelp(env.Stdout)
			return nil
		},
	}
}

func writeOverview(w io.Writer) {
	fmt.Fprintf(w, "Usage: %s command [arguments...]\n", Program)
	fmt.Fprintln(w, "Slurm's commands also run under their own names, through links to this program.")
	list := cli.Section{Title: "Commands"}
	for _, command := range append(slurmCommands(), ownCommands()...) {
		list.Rows = append(list.Rows, []string{command.Name, command.Summary})
	}
	list.WriteText(w)
}

func versionCommand() *cli.Command {
	return &cli.Command{
		Name: "version", Summary: "Show the version of Sluice.", Usage: []string{""}, Options: cli.HelpOnly,
		Run: func(_ context.Context, env *cli.Env) error {
			if _, err := env.Parse(cli.HelpOnly()); err != nil {
				return err
			}
			fmt.Fprintln(env.Stdout, Program, version.Sluice())
			return nil
		},
	}
}
