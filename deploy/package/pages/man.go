package pages

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
)

// Man returns the page in roff, for section 1.
func (p Page) Man(version string, date time.Time) string {
	var out strings.Builder
	fmt.Fprintf(&out, ".TH %s 1 %s \"Sluice %s\" \"Sluice Manual\"\n", strings.ToUpper(p.Topic()), date.UTC().Format(time.DateOnly), version)
	// Hyphenation would break names that people copy.
	fmt.Fprintf(&out, ".nh\n.ad l\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", p.Topic(), prose(p.Summary))
	for i, form := range p.Usage {
		if i > 0 {
			out.WriteString(".br\n")
		}
		fmt.Fprintln(&out, strings.TrimSpace(bold(p.Name)+" "+literal(form)))
	}
	for _, section := range slices.Concat(p.tables(), p.Sections) {
		writeManSection(&out, section)
	}
	out.WriteString(".SH SEE ALSO\n")
	for _, program := range []string{"sluice", "sluiced"} {
		if program != p.Name {
			fmt.Fprintf(&out, ".BR %s (1),\n", program)
		}
	}
	out.WriteString("and the manual in share/doc/sluice\\-hpc, under /usr or wherever Sluice was unpacked.\n")
	return out.String()
}

// tables lays out the commands and options as sections.
func (p Page) tables() []cli.Section {
	commands := cli.Section{Title: "Commands"}
	for _, command := range p.Commands {
		commands.Rows = append(commands.Rows, []string{command.Word(), fmt.Sprintf("%s See `%s`(1).", command.Summary, command.Topic())})
	}
	working, ignored, refused := cli.Section{Title: "Options"}, cli.Section{Title: "Options ignored with a warning"}, cli.Section{Title: "Options refused"}
	for _, option := range p.Options {
		section, effect := &working, option.Help
		if option.Refused != "" {
			section, effect = &refused, option.Refused
		} else if option.Ignored != "" {
			section, effect = &ignored, option.Ignored
		}
		if len(option.Env) > 0 {
			effect += " (also set by `" + strings.Join(option.Env, "`, `") + "`)"
		}
		section.Rows = append(section.Rows, []string{strings.Join(append([]string{option.Synopsis()}, option.Aliases...), ", --"), effect})
	}
	return []cli.Section{commands, working, ignored, refused}
}

func writeManSection(out *strings.Builder, section cli.Section) {
	if section.Text == "" && len(section.Rows) == 0 {
		return
	}
	fmt.Fprintf(out, ".SH %s\n", literal(strings.ToUpper(section.Title)))
	writeMarkdown(out, strings.TrimSpace(section.Text))
	for _, row := range section.Rows {
		fmt.Fprintf(out, ".TP\n%s\n%s\n", rowTag(section.Header, row), prose(row[len(row)-1]))
	}
}

// rowTag joins a row's literal cells. Where there are several, each is followed by its column's name.
func rowTag(header, row []string) string {
	var cells []string
	for i, cell := range row[:len(row)-1] {
		switch {
		case cell == "":
		case len(row) > 2 && i < len(header):
			cells = append(cells, bold(cell)+" ("+literal(header[i])+")")
		default:
			cells = append(cells, bold(cell))
		}
	}
	return `\&` + strings.Join(cells, ", ")
}

// writeMarkdown knows the little that the tables use: paragraphs, lists and blocks of code.
func writeMarkdown(out *strings.Builder, text string) {
	fenced := false
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\n")
		switch {
		case strings.HasPrefix(line, "```"):
			fenced = !fenced
		case fenced || strings.HasPrefix(line, "    "):
			fmt.Fprintf(out, ".EX\n\\&%s\n.EE\n", literal(line))
		case line == "":
			out.WriteString(".PP\n")
		case strings.HasPrefix(line, "- "):
			fmt.Fprintf(out, ".IP \\(bu 2\n%s\n", prose(line[2:]))
		default:
			fmt.Fprintln(out, prose(strings.TrimSpace(line)))
		}
	}
}

var (
	// Left alone, roff would typeset these as characters that a shell does not take.
	escapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "^", `\(ha`, "~", `\(ti`)
	code    = regexp.MustCompile("`([^`]+)`")
	link    = regexp.MustCompile(`\[([^]]+)\]\([^)]*\.md[^)]*\)`)
)

func literal(text string) string { return escapes.Replace(text) }

func bold(text string) string { return `\fB` + literal(text) + `\fR` }

// prose makes a line of text from one of Markdown.
func prose(text string) string {
	text = code.ReplaceAllString(literal(link.ReplaceAllString(text, "$1")), `\fB$1\fR`)
	if strings.HasPrefix(text, ".") {
		return `\&` + text
	}
	return text
}
