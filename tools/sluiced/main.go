// Command sluiced runs Sluice's servers and agents. It holds the client commands too, so it works alone.
package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/internal/chdb"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/daemon"
	"github.com/sluice-hpc/sluice/internal/sitelua"
	"github.com/sluice-hpc/sluice/tools/commands"
	"github.com/sluice-hpc/sluice/tools/simulate"
)

func main() {
	ctx := context.Background()
	status, found := commands.Run(ctx, os.Args)
	if !found {
		status = run(ctx, os.Args[1:])
	}
	os.Exit(status)
}

func verbs() []*cli.Command {
	return []*cli.Command{
		upCommand(), downCommand(), checkCommand(),
		backupCommand(), restoreCommand(), rebuildCommand(),
		initCommand(), credentialCommand(), rotateCommand(), busCommand(), calloutCommand(), loginCommand(),
		serveCommand(), agentCommand(), clickHouseCommand(), probeCommand(), simulate.Command(),
	}
}

func run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		writeHelp(os.Stderr)
		return 1
	}
	switch args[0] {
	case daemon.KeeperVerb:
		return keeper.Main(args[1:])
	case daemon.LuaVerb:
		return sitelua.Main(args[1:])
	case daemon.EngineVerb:
		return chdb.ChildMain(args[1:])
	case "help", "--help", "-h":
		writeHelp(os.Stdout)
		return 0
	}
	for _, verb := range verbs() {
		if verb.Name == "sluiced "+args[0] {
			return verb.Main(ctx, cli.ProcessEnv(args[1:]))
		}
	}
	return commands.RunProgram(ctx, args)
}

func writeHelp(w io.Writer) {
	fmt.Fprint(w, "Usage: sluiced COMMAND [options]\n\n")
	for _, verb := range verbs() {
		fmt.Fprintf(w, "  %-19s %s\n", verb.Name, verb.Summary)
	}
	fmt.Fprint(w, "\nEach takes --help. The commands that \"sluice help\" lists work here too.\n")
}
