// Command sluice is every client command in one binary. It acts as the command that it is called
// by, so a link named sbatch is sbatch, and so is "sluice sbatch".
//
// A command lives for milliseconds, so it starts on one processor, and need not follow its cgroup's CPU limit.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
package main

import (
	"context"
	"os"

	_ "github.com/sluice-hpc/sluice/internal/oneproc"
	"github.com/sluice-hpc/sluice/tools/commands"
)

func main() {
	ctx := context.Background()
	status, found := commands.Run(ctx, os.Args)
	if !found {
		status = commands.RunProgram(ctx, os.Args[1:])
	}
	os.Exit(status)
}
