// Package slurmdata presents jobs, nodes and accounting's records as Slurm's REST API and --json do.
//
// Each kind of record has one table of fields. A field says which versions have it, and its kind knows how
// the old and the new versions spell a value. The tables also give the OpenAPI schemas, and read
// the records that are posted back. They are built on first use, so they cost other commands nothing.
package slurmdata

import (
	"slices"
	"strconv"
	"strings"
)

// Version is the N of v0.0.N.
type Version int

// The versions of Slurm 22.05, and those of 24.11 to 25.11.
const (
	V36 Version = 36
	V37 Version = 37
	V38 Version = 38
	V42 Version = 42
	V43 Version = 43
	V44 Version = 44
)

// Versions lists all, oldest first.
func Versions() []Version { return []Version{V36, V37, V38, V42, V43, V44} }

// Old reports whether it is one of Slurm 22.05's.
func (v Version) Old() bool { return v < V42 }

func (v Version) String() string { return "v0.0." + strconv.Itoa(int(v)) }

// ParseVersion reads "v0.0.42".
func ParseVersion(text string) (Version, bool) {
	number, found := strings.CutPrefix(text, "v0.0.")
	n, _ := strconv.Atoi(number)
	return Version(n), found && len(number) == 2 && slices.Contains(Versions(), Version(n))
}

// Span is a range of versions. The zero value is all of them.
type Span struct{ First, Last Version }

// Has reports whether v is in the range.
func (s Span) Has(v Version) bool { return s.First <= v && (s.Last == 0 || v <= s.Last) }
