package cli

import (
	"os/user"
	"strconv"
	"strings"
)

// SplitList splits a list at its commas and drops the empty items.
func SplitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// UserName returns the login name that a name or a uid stands for, and whether this machine
// knows the user. An unknown one comes back as it was given.
func UserName(nameOrUID string) (string, bool) {
	if found, err := user.Lookup(nameOrUID); err == nil {
		return found.Username, true
	}
	if _, err := strconv.ParseUint(nameOrUID, 10, 32); err == nil {
		if found, err := user.LookupId(nameOrUID); err == nil {
			return found.Username, true
		}
	}
	return nameOrUID, false
}
