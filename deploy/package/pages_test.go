package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/deploy/package/pages"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/tools/commands"
)

// completing maps a command line to what a shell should offer for its last word.
var completing = map[string]string{
	"sluice sacctm":           "sacctmgr",
	"sluice sbatch --job-n":   "--job-name",
	"sluice scontrol -o reco": "reconfigure",
	"scontrol reco":           "reconfigure",
	"scontrol --onel":         "--oneliner",
	"scontrol show reco":      "",
	"sbatch --container-i":    "", // It is refused.
}

// script writes the completions of the command that the line begins with.
func script(t *testing.T, line string, render func(pages.Page) string) string {
	all := pages.Describe(commands.All())
	page := pages.Program("sluice", "", all)
	for _, command := range all {
		if strings.HasPrefix(line, command.Name+" ") && command.Name == command.Word() {
			page = command
		}
	}
	path := filepath.Join(t.TempDir(), page.Name)
	if err := os.WriteFile(path, []byte(render(page)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBashCompletes(t *testing.T) {
	const press = `. "$0"; compopt() { :; }; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); "_sluice_$1"; echo "${COMPREPLY[*]%=}"`
	for line, want := range completing {
		got := tool(t, "bash", append([]string{"-c", press, script(t, line, pages.Page.Bash)}, strings.Fields(line)...)...)
		if strings.TrimSpace(got) != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestFishCompletes(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for line, want := range completing {
		out := tool(t, "fish", "--no-config", "-c", fmt.Sprintf("source %s; complete -C '%s'", script(t, line, pages.Page.Fish), line))
		if got, _, _ := strings.Cut(strings.TrimSpace(out), "\t"); got != want {
			t.Errorf("%s: got %q, want %q", line, out, want)
		}
	}
}

func TestZshParsesItsCompletions(t *testing.T) {
	if out := tool(t, "zsh", "-n", script(t, "sluice ", pages.Page.Zsh)); out != "" {
		t.Error(out)
	}
}

func TestManualPageKeepsTextFromRoff(t *testing.T) {
	page := pages.Page{
		Name: "sbatch", Summary: "Submit.", Usage: []string{"[options]"},
		Options: getopt.Table{
			{Long: "job-name", Short: 'J', Arg: "name", Env: []string{"SBATCH_JOB_NAME"}, Help: `.so or \n`},
			{Long: "bb", Refused: "use a script"},
		},
		Sections: []cli.Section{{Title: "Notes", Text: "- 'a' in `b`, see [steps](../steps.md)"}},
	}.Man("1", time.Unix(0, 0))
	for _, want := range []string{
		".TH SLUICE-SBATCH 1 1970-01-01 ",
		`\fB\-J, \-\-job\-name=name\fR` + "\n" + `\&.so or \en (also set by \fBSBATCH_JOB_NAME\fR)`,
		".SH OPTIONS REFUSED\n.TP\n" + `\&\fB\-\-bb\fR` + "\nuse a script\n",
		`.IP \(bu 2` + "\n" + `\(aqa\(aq in \fBb\fR, see steps` + "\n",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
}
