package pages

import (
	"fmt"
	"strings"
)

// Fish returns the completions for fish.
func (p Page) Fish() string {
	var out strings.Builder
	lead := "complete -c " + p.Name
	p.writeFish(&out, lead)
	for _, command := range p.Commands {
		fmt.Fprintf(&out, "%s -n __fish_use_subcommand -f -a %s -d %s\n", lead, command.Word(), fishQuote(command.Summary))
		command.writeFish(&out, fmt.Sprintf("%s -n 'contains -- %s (commandline -opc)[2]'", lead, command.Word()))
	}
	return out.String()
}

func (p Page) writeFish(out *strings.Builder, lead string) {
	for _, option := range p.working() {
		out.WriteString(lead)
		if option.Short != 0 {
			out.WriteString(" -s " + fishQuote(string(rune(option.Short))))
		}
		if option.Long != "" {
			out.WriteString(" -l " + option.Long)
		}
		if needsValue(option) {
			out.WriteString(" -r")
		}
		fmt.Fprintf(out, " -d %s\n", fishQuote(option.Help))
	}
	if verbs := strings.Join(p.verbs(), " "); verbs != "" {
		fmt.Fprintf(out, "%s -a \"(__fish_seen_subcommand_from %s; or string split ' ' '%[2]s')\"\n", lead, verbs)
	}
}

func fishQuote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'"
}
