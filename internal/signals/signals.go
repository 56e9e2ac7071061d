// Package signals translates between the names and numbers of Linux signals.
package signals

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Max is the last real-time signal.
const Max = 64

// names has Linux's numbers whatever the client runs on, since it is a node that gets the signal.
var names = [...]string{
	1: "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
	"PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU",
	"XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
}

// Parse reads a signal's number, or its name in any letter case, with or without "SIG".
func Parse(text string) (int, error) {
	name := strings.TrimSpace(text)
	number, err := strconv.Atoi(name)
	if err != nil {
		number = slices.Index(names[:], strings.TrimPrefix(strings.ToUpper(name), "SIG"))
	}
	if number < 1 || number > Max {
		return 0, fmt.Errorf("unknown signal %.40q", text)
	}
	return number, nil
}

// Name returns a signal's name without "SIG", or its number if it has no name.
func Name(signal int) string {
	if signal > 0 && signal < len(names) {
		return names[signal]
	}
	return strconv.Itoa(signal)
}
