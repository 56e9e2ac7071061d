package cli

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/sysuser"
)

// SplitList splits a list at its commas and drops the empty items.
func SplitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// UserName returns the login name that a name or a uid stands for, and whether this machine
// knows the user. An unknown one comes back as it was given.
func UserName(nameOrUID string) (string, bool) {
	if name, _, found := sysuser.Lookup(nameOrUID); found {
		return name, true
	}
	return nameOrUID, false
}

// VerbAndName reads the operands of a command such as "VERB [NAME]". Some verbs can do without the name.
func VerbAndName(words, optional, required []string) (verb, name string, err error) {
	if len(words) > 0 {
		verb, name = words[0], strings.Join(words[1:], " ")
	}
	switch all := slices.Concat(optional, required); {
	case !slices.Contains(all, verb):
		err = getopt.SyntaxError("say one of " + strings.Join(all, ", "))
	case len(words) > 2 || name == "" && slices.Contains(required, verb):
		err = getopt.SyntaxError(verb + " takes one name")
	}
	return verb, name, err
}
