package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/sluice-hpc/sluice/internal/getopt"
)

// A command's Run returns one of these to have Main print the text and exit with 0.
var (
	ErrHelp    = errors.New("help requested")
	ErrUsage   = errors.New("usage requested")
	ErrVersion = errors.New("version requested")
)

// HelpOptions returns --help, --usage and -V, which end the tables of Slurm's commands. helpLetter
// is 'h' where that means help, or else 0.
func HelpOptions(helpLetter byte) getopt.Table {
	return getopt.Table{
		{Long: "help", Short: helpLetter, Help: "show this help", Set: func(string) error { return ErrHelp }},
		{Long: "usage", Help: "show a short list of the options", Set: func(string) error { return ErrUsage }},
		{Long: "version", Short: 'V', Help: "show the level of Slurm that tools should assume", Set: func(string) error { return ErrVersion }},
	}
}

// HelpOnly returns -h and --help, which end the tables of Sluice's own commands.
func HelpOnly() getopt.Table { return HelpOptions('h')[:1] }

const (
	helpWidth     = 100
	synopsisWidth = 32
)

// WriteHelp writes the text of --help.
func (c *Command) WriteHelp(w io.Writer) {
	lead := "Usage:"
	for _, form := range c.Usage {
		fmt.Fprintln(w, strings.TrimSpace(lead+" "+c.Name+" "+form))
		lead = "   or:"
	}
	fmt.Fprintf(w, "%s\n\nOptions:\n", c.Summary)
	var ignored, refused []string
	for _, option := range c.Options() {
		switch {
		case option.Refused != "":
			refused = append(refused, option.Name())
		case option.Ignored != "":
			ignored = append(ignored, option.Name())
		default:
			writeOption(w, &option)
		}
	}
	writeWords(w, "\nIgnored with a warning:", ignored)
	writeWords(w, "\nNot supported:", refused)
	if c.Sections == nil {
		return
	}
	for _, section := range c.Sections() {
		if !section.ManualOnly {
			section.WriteText(w)
		}
	}
}

// WriteUsage writes the text of --usage.
func (c *Command) WriteUsage(w io.Writer) {
	var words []string
	for _, option := range c.Options() {
		if option.Refused == "" && option.Ignored == "" {
			words = append(words, "["+strings.Replace(option.Synopsis(), ", ", "|", 1)+"]")
		}
	}
	if operands := strings.TrimSpace(strings.TrimPrefix(c.Usage[0], "[options]")); operands != "" {
		words = append(words, operands)
	}
	writeWords(w, "Usage: "+c.Name, words)
}

// WriteText writes the section as --help shows it.
func (s Section) WriteText(w io.Writer) {
	fmt.Fprintf(w, "\n%s:\n", s.Title)
	for line := range strings.Lines(s.Text) {
		fmt.Fprintln(w, strings.TrimRight("  "+line, " \n"))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range s.Rows {
		fmt.Fprintln(table, "  "+strings.Join(row, "\t"))
	}
	_ = table.Flush() // Main reports a failed write.
}

func writeOption(w io.Writer, option *getopt.Option) {
	synopsis := "  " + option.Synopsis()
	if option.Short == 0 {
		synopsis = "    " + synopsis
	}
	if len(synopsis) >= synopsisWidth {
		fmt.Fprintln(w, synopsis)
		synopsis = ""
	}
	fmt.Fprintf(w, "%-*s %s\n", synopsisWidth, synopsis, option.Help)
}

// writeWords fills lines with the words, if there are any.
func writeWords(w io.Writer, lead string, words []string) {
	if len(words) == 0 {
		return
	}
	line := lead
	for _, word := range words {
		if len(line)+1+len(word) > helpWidth {
			fmt.Fprintln(w, line)
			line = " "
		}
		line += " " + word
	}
	fmt.Fprintln(w, line)
}
