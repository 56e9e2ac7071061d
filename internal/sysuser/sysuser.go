// Package sysuser looks up users and groups for the commands. A static program reads only
// /etc/passwd and /etc/group, so for names that are not there it asks getent, which knows LDAP's.
package sysuser

import (
	"os/exec"
	"os/user"
	"strings"
)

// Lookup returns the login name and the uid that either of them stands for.
func Lookup(nameOrUID string) (name, uid string, found bool) {
	account, err := user.Lookup(nameOrUID)
	if err != nil {
		account, err = user.LookupId(nameOrUID)
	}
	if err == nil {
		return account.Username, account.Uid, true
	}
	fields := strings.Split(ask("getent", "passwd", "--", nameOrUID), ":")
	if len(fields) < 3 {
		return "", "", false
	}
	return fields[0], fields[2], true
}

// GroupExists reports whether there is a group of this name.
func GroupExists(name string) bool {
	_, err := user.LookupGroup(name)
	return err == nil || ask("getent", "group", "--", name) != ""
}

// Groups names the groups that a user is in.
func Groups(userName string) []string { return strings.Fields(ask("id", "-Gn", "--", userName)) }

// ask returns nothing if the program is missing or knows no such name.
func ask(program string, args ...string) string {
	output, err := exec.Command(program, args...).Output()
	if err != nil {
		return ""
	}
	return string(output)
}
