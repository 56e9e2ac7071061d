package cli

import (
	"strings"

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
