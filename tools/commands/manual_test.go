package commands

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
)

var update = flag.Bool("update", false, "write docs/commands in place of checking it")

const manualDir = "../../docs/commands"

// TestManual keeps docs/commands equal to what the commands' tables say.
func TestManual(t *testing.T) {
	pages := manual()
	if *update {
		writeManual(t, pages)
	}
	paths, err := filepath.Glob(filepath.Join(manualDir, "*"))
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		found[filepath.Base(path)] = string(text)
	}
	if diff := cmp.Diff(found, pages); diff != "" {
		t.Errorf("docs/commands is out of date; run `go generate ./tools/commands` (-docs +tables):\n%s", diff)
	}
}

func writeManual(t *testing.T, pages map[string]string) {
	t.Helper()
	if err := os.MkdirAll(manualDir, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range pages {
		if err := os.WriteFile(filepath.Join(manualDir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

const banner = "<!-- Made from the commands' tables by `go generate ./tools/commands`. Do not edit. -->\n"

// manual returns the pages by file name.
func manual() map[string]string {
	pages := map[string]string{}
	var index strings.Builder
	index.WriteString(banner + `# Commands

One program, ` + "`sluice`" + `, holds every command. A link to it named after one of Slurm's commands
acts as that command, and so does ` + "`sluice NAME`" + `.

Options follow getopt_long. A long name may be cut to any unique prefix, short options may be
bundled, and an optional value must be attached to its option. The command line overrides the
environment.

| Command | Purpose |
| --- | --- |
`)
	for _, command := range All() {
		name := strings.ReplaceAll(command.Name, " ", "-") + ".md"
		pages[name] = page(command)
		fmt.Fprintf(&index, "| [%s](%s) | %s |\n", command.Name, name, command.Summary)
	}
	pages["README.md"] = index.String()
	return pages
}

func page(command *cli.Command) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s# %s\n\n%s\n\n```\n", banner, command.Name, command.Summary)
	for _, form := range command.Usage {
		fmt.Fprintln(&text, strings.TrimSpace(command.Name+" "+form))
	}
	text.WriteString("```\n")
	sections := optionSections(command.Options())
	if command.Sections != nil {
		sections = append(sections, command.Sections()...)
	}
	for _, section := range sections {
		writeSection(&text, section)
	}
	return text.String()
}

func optionSections(table getopt.Table) []cli.Section {
	working := cli.Section{Title: "Options", Header: []string{"Option", "Environment", "Effect"}}
	ignored := cli.Section{Title: "Options ignored with a warning", Header: []string{"Option", "Environment", "Why"}}
	refused := cli.Section{Title: "Options refused", Header: ignored.Header}
	for _, option := range table {
		synopsis := strings.Join(append([]string{option.Synopsis()}, option.Aliases...), ", --")
		section, effect := &working, option.Help
		if option.Refused != "" {
			section, effect = &refused, option.Refused
		} else if option.Ignored != "" {
			section, effect = &ignored, option.Ignored
		}
		section.Rows = append(section.Rows, []string{synopsis, strings.Join(option.Env, ", "), effect})
	}
	return []cli.Section{working, ignored, refused}
}

func writeSection(text *strings.Builder, section cli.Section) {
	if section.Text == "" && len(section.Rows) == 0 {
		return
	}
	fmt.Fprintf(text, "\n## %s\n", section.Title)
	if section.Text != "" {
		fmt.Fprintf(text, "\n%s\n", strings.TrimSpace(section.Text))
	}
	if len(section.Rows) == 0 {
		return
	}
	width := len(section.Rows[0])
	header := append(section.Header, make([]string, width)...)[:width]
	fmt.Fprintf(text, "\n| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat(" --- |", width))
	for _, row := range section.Rows {
		for i, cell := range row {
			if cell != "" && i < width-1 {
				cell = "`" + cell + "`"
			}
			fmt.Fprintf(text, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		text.WriteString("|\n")
	}
}
