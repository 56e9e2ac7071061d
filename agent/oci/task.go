// Package oci runs a task in a container, through the runtime that oci.conf names.
//
// The keeper starts Main in place of the task's program. So all of this happens as the user, inside
// the job's cgroups and folders, and with the task's own streams and environment.
package oci

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Task is what Main needs to know, apart from the command.
type Task struct {
	Runtime api.OCIRuntime `json:"runtime"`
	Bundle  string         `json:"bundle"`
	// Spool is a folder of the user's that is removed when the step ends.
	Spool string `json:"spool"`
	// Script says that the command is a file of the node's, which the container must be given.
	Script bool   `json:"script,omitempty"`
	Node   string `json:"node"`
	User   string `json:"user"`
	Job    uint64 `json:"job"`
	Step   string `json:"step"`
	Rank   int    `json:"rank"`
}

// Args returns the arguments with which Main runs a command.
func (t *Task) Args(command []string) []string {
	text, _ := json.Marshal(t) // It holds nothing that JSON cannot.
	return slices.Concat([]string{string(text)}, command)
}

// letters are the patterns that stand for one word. %@ stands for the command's words.
const letters = "bejmnprstuU"

// values holds what the patterns stand for.
type values struct {
	words   map[byte]string
	command []string
}

// expand fills in a path.
func (v *values) expand(pattern string) string {
	pairs := []string{"%%", "%"}
	for letter, word := range v.words {
		pairs = append(pairs, "%"+string(letter), word)
	}
	return strings.NewReplacer(pairs...).Replace(pattern)
}

// shell returns the argv that runs a pattern. Its values reach the shell as arguments and appear in
// the script only as quoted variables, so that none is ever read as code.
func (v *values) shell(pattern string) []string {
	var (
		script strings.Builder
		words  []string
	)
	for i, letter := range []byte(letters) {
		script.WriteString("oci_" + string(letter) + "=${" + strconv.Itoa(i+1) + "}; ")
		words = append(words, v.words[letter])
	}
	script.WriteString("shift " + strconv.Itoa(len(letters)) + "; ")
	script.WriteString(withVariables(pattern))
	return slices.Concat([]string{"/bin/sh", "-c", script.String(), "oci.conf"}, words, v.command)
}

// withVariables replaces each pattern with a variable, quoted to suit the quotes around it. A
// single command takes the shell's place, so that it gets the task's signals.
func withVariables(pattern string) string {
	var (
		out   strings.Builder
		quote byte
	)
	program, _, _ := strings.Cut(strings.TrimSpace(pattern), " ")
	single := !strings.Contains(program, "=")
	for i := 0; i < len(pattern); i++ {
		c := pattern[i]
		switch last := i == len(pattern)-1; {
		case c == '%' && !last:
			i++
			out.WriteString(variable(pattern[i], quote))
			continue
		case c == '\\' && quote != '\'' && !last:
			out.WriteByte(c)
			i++
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0:
			single = single && strings.IndexByte(";&|({", c) < 0
		case c == quote:
			quote = 0
		}
		out.WriteByte(pattern[i])
	}
	if single && program != "exec" {
		return "exec " + out.String()
	}
	return out.String()
}

func variable(letter, quote byte) string {
	name := "${oci_" + string(letter) + "}"
	switch letter {
	case '%':
		return "%"
	case '@':
		name = "${@}"
	}
	switch quote {
	case '"':
		return name
	case '\'':
		return `'"` + name + `"'`
	}
	return `"` + name + `"`
}
