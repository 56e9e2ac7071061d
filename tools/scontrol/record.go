package scontrol

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// record is the lines of Key=value words that describe one thing. Slurm ends a few of its lines
// with a space, and so do we.
type record []string

func (r *record) add(format string, args ...any) { *r = append(*r, fmt.Sprintf(format, args...)) }

// addSet adds a line only if value is not empty.
func (r *record) addSet(format, value string) {
	if value != "" {
		r.add(format, value)
	}
}

func (s *session) print(r record) {
	if s.oneLine {
		fmt.Fprintln(s.env.Stdout, strings.Join(r, " "))
	} else {
		fmt.Fprint(s.env.Stdout, strings.Join(r, "\n   "), "\n\n")
	}
}

// note prints a remark on standard output, where Slurm puts "not found".
func (s *session) note(format string, args ...any) {
	if !s.quiet {
		fmt.Fprintf(s.env.Stdout, format+"\n", args...)
	}
}

func (s *session) notFound(kind, name string) {
	s.failed = true
	s.note("%s %s not found", kind, name)
}

// optional is " Key=value", or nothing for an empty value.
func optional(key, value string) string {
	if value == "" {
		return ""
	}
	return " " + key + "=" + value
}

func orNull(text string) string { return cmp.Or(text, describe.Null) }

func commas(items []string) string { return strings.Join(items, ",") }

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func yesNo(on bool) string { return choose(on, "YES", "NO") }

func bit(on bool) string { return choose(on, "1", "0") }

func count(n int) string { return choose(n == api.Unlimited, "UNLIMITED", strconv.Itoa(n)) }

func size(mib int64) string { return choose(mib == 0, "0", memsize.Format(mib)) }

// limit writes minutes, or unset in place of zero.
func limit(minutes int, unset string) string {
	switch minutes {
	case 0:
		return unset
	case api.Unlimited:
		return "UNLIMITED"
	default:
		return timespec.Long(int64(minutes) * 60)
	}
}

func stamp(unix int64, unset string) string { return choose(unix == 0, unset, timespec.Stamp(unix)) }
