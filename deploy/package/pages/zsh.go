package pages

import (
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/internal/getopt"
)

// zshProgram takes the name, the commands with their summaries, and the arms of a case on the command.
const zshProgram = `#compdef %s
if ((CURRENT == 2)); then
	local -a choices=(
%s	)
	_describe command choices
	return
fi
shift words
((CURRENT--))
case $words[1] in
%sesac
`

// Zsh returns the completions for zsh.
func (p Page) Zsh() string {
	if len(p.Commands) == 0 {
		return fmt.Sprintf("#compdef %s\n%s\n", p.Name, p.zshArguments())
	}
	var choices, arms string
	for _, command := range p.Commands {
		choices += "\t\t" + quote(command.Word()+":"+command.Summary) + "\n"
		arms += fmt.Sprintf("%s) %s ;;\n", command.Word(), command.zshArguments())
	}
	return fmt.Sprintf(zshProgram, p.Name, choices, arms)
}

func (p Page) zshArguments() string {
	words := []string{"_arguments -s -S"}
	for _, option := range p.working() {
		for _, spec := range zshSpecs(option) {
			words = append(words, quote(spec))
		}
	}
	if verbs := p.verbs(); len(verbs) > 0 {
		words = append(words, quote("1:command:("+strings.Join(verbs, " ")+")"))
	}
	return strings.Join(append(words, quote("*:argument:_files")), " \\\n\t")
}

var zshEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`)

// zshSpecs describes an option's short and long names to _arguments.
func zshSpecs(option getopt.Option) []string {
	var short, long, value string
	switch {
	case needsValue(option):
		short, long, value = "+", "=", ":"+zshEscapes.Replace(option.Arg)+":_files"
	case option.Optional:
		short, long, value = "-", "=-", "::"+zshEscapes.Replace(option.Arg)+": "
	}
	rest := "[" + zshEscapes.Replace(option.Help) + "]" + value
	var specs []string
	if option.Short != 0 {
		specs = append(specs, "-"+string(rune(option.Short))+short+rest)
	}
	if option.Long != "" {
		specs = append(specs, option.Name()+long+rest)
	}
	return specs
}
