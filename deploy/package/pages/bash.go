package pages

import (
	"fmt"
	"strings"
)

// bashScript takes the name, the index of the first argument, and the arms of a case on the chosen
// command, which is empty while it is being typed. Where nothing matches, bash falls back to files.
const bashScript = `# shellcheck shell=bash
_sluice_%[1]s() {
	local word=${COMP_WORDS[COMP_CWORD]} first=%[2]d options='' verbs='' i
	case ${COMP_WORDS[*]:1:COMP_CWORD > 1} in
%[3]s	esac
	for ((i = first; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -* ]] || verbs=''
	done
	[[ $word != -* ]] || verbs=$options
	mapfile -t COMPREPLY < <(compgen -W "$verbs" -- "$word")
	[[ ${#COMPREPLY[@]} != 1 || ${COMPREPLY[0]} != *= ]] || compopt -o nospace
}
complete -o default -F _sluice_%[1]s %[1]s
`

// Bash returns the completions for bash.
func (p Page) Bash() string {
	if len(p.Commands) == 0 {
		return fmt.Sprintf(bashScript, p.Name, 1, p.bashArm("*"))
	}
	var arms string
	var words []string
	for _, command := range p.Commands {
		arms += command.bashArm(command.Word())
		words = append(words, command.Word())
	}
	return fmt.Sprintf(bashScript, p.Name, 2, arms+fmt.Sprintf("\t'') verbs=%s ;;\n", quote(strings.Join(words, " "))))
}

func (p Page) bashArm(pattern string) string {
	var names []string
	for _, option := range p.working() {
		name := option.Name()
		if option.Long != "" && needsValue(option) {
			name += "="
		}
		names = append(names, name)
	}
	return fmt.Sprintf("\t%s) options=%s verbs=%s ;;\n", pattern, quote(strings.Join(names, " ")), quote(strings.Join(p.verbs(), " ")))
}

// quote spells text as one word for bash or zsh.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
