package sbatch

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cli"
)

func FuzzDirectives(f *testing.F) {
	f.Add("#SBATCH -J 'a b' -N 1-2 -n4 --mem=4G -t 1-2:03 --array=1-9:2%3 # note\n#SBATCH --signal=B:USR1@60 -d afterok:1?after:2+5\ntrue\n")
	f.Add("#SBATCH --begin=now+1hour --export=ALL,A=\"b,c\" -w n[1-2] -C \"a&[b|c]\" --nice -m block:cyclic\n#SBATCH hetjob\n#SBATCH -c2")
	f.Add("#PBS -l walltime=1:00:00,nodes=2:ppn=4 -m abe -W depend=afterok:1\n#BSUB -n 2,4 -W 1:30 -cwd x\r\n")
	f.Fuzz(func(t *testing.T, header string) {
		if strings.Contains(header, "/") || strings.Contains(header, "export-") {
			t.Skip("it could read any file of this machine, or a descriptor of the test")
		}
		script := "#!/bin/sh\n" + header
		command := Command()
		command.Run = func(_ context.Context, env *cli.Env) error {
			_, components, err := prepare(env)
			if err == nil && components[0].Script != script {
				t.Errorf("the script became %q", components[0].Script)
			}
			return err
		}
		var complaint strings.Builder
		status := command.Main(t.Context(), &cli.Env{
			Stdin: strings.NewReader(script), Stdout: bufio.NewWriter(io.Discard), Stderr: &complaint,
			Getenv: func(string) string { return "" }, Environ: func() []string { return nil },
		})
		if status != 0 && complaint.Len() == 0 {
			t.Errorf("status %d, and not a word", status)
		}
	})
}
