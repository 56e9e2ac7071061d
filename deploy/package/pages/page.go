// Package pages turns the commands' tables into manual pages and shell completions.
package pages

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
)

// Page is all that a command says of itself, as data.
type Page struct {
	// Name is as it is typed: "sbatch" or "sluiced up".
	Name     string
	Summary  string
	Usage    []string
	Options  getopt.Table
	Sections []cli.Section
	// Commands are what a program's first argument chooses from.
	Commands []Page
}

// Describe returns a page for each command.
func Describe(commands []*cli.Command) []Page {
	pages := make([]Page, len(commands))
	for i, c := range commands {
		pages[i] = Page{Name: c.Name, Summary: c.Summary, Usage: c.Usage, Options: c.Options()}
		if c.Sections != nil {
			pages[i].Sections = c.Sections()
		}
	}
	return pages
}

// Program returns the page of a program that holds the commands.
func Program(name, summary string, commands []Page) Page {
	return Page{Name: name, Summary: summary, Usage: []string{"command [arguments...]"}, Commands: commands}
}

// Word is the last word of the name, which chooses the command in its program.
func (p Page) Word() string { return p.Name[strings.LastIndex(p.Name, " ")+1:] }

// Topic names the manual page. Each begins with a program's name, so none is also Slurm's.
func (p Page) Topic() string {
	if p.Name == p.Word() && len(p.Commands) == 0 {
		return "sluice-" + p.Name
	}
	return strings.ReplaceAll(p.Name, " ", "-")
}

// working returns the options that have an effect, which are the ones worth completing.
func (p Page) working() getopt.Table {
	return slices.DeleteFunc(slices.Clone(p.Options), func(o getopt.Option) bool { return o.Refused+o.Ignored != "" })
}

// verbs returns what the first operand may be, for a command such as scontrol that lists that.
func (p Page) verbs() []string {
	var verbs []string
	for _, section := range p.Sections {
		if section.Title != "Commands" && section.Title != "Verbs" {
			continue
		}
		for _, row := range section.Rows {
			for form := range strings.SplitSeq(row[0], ", ") {
				verb, _, _ := strings.Cut(form, " ")
				verbs = append(verbs, verb)
			}
		}
	}
	slices.Sort(verbs)
	return slices.Compact(verbs)
}

func needsValue(option getopt.Option) bool { return option.Arg != "" && !option.Optional }
