// Package hostlist reads and writes Slurm's short form of a list of hosts, such as "n[1-3,7],gpu01".
package hostlist

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Limits on what one hostlist may stand for, so that a few bytes cannot ask for gigabytes.
const (
	// MaxHosts is twice the largest cluster that Slurm documents.
	MaxHosts = 1 << 17
	// MaxNameBytes is the longest name that DNS allows.
	MaxNameBytes = 255
	// maxDigits keeps a number within a uint64.
	maxDigits = 18
)

var (
	errBrackets = errors.New("brackets do not match")
	errTooMany  = fmt.Errorf("more than %d hosts", MaxHosts)
	errTooLong  = fmt.Errorf("a name is longer than %d bytes", MaxNameBytes)
)

// Expand lists the hosts in the order written, duplicates included. Commas and white space separate
// names, and a name may hold several ranges, as in "rack[1-2]n[01-16]".
func Expand(list string) ([]string, error) {
	var hosts []string
	for rest := list; rest != ""; {
		var pattern string
		pattern, rest = cutPattern(rest)
		if pattern == "" {
			continue
		}
		names, err := expandPattern(pattern, MaxHosts-len(hosts))
		if err != nil {
			return nil, fmt.Errorf("invalid hostlist %.80q: %w", pattern, err)
		}
		hosts = append(hosts, names...)
	}
	return hosts, nil
}

// cutPattern splits at the first separator outside brackets.
func cutPattern(list string) (pattern, rest string) {
	inside := false
	for i := range len(list) {
		switch list[i] {
		case '[':
			inside = true
		case ']':
			inside = false
		case ',', ' ', '\t', '\r', '\n':
			if !inside {
				return list[:i], list[i+1:]
			}
		}
	}
	return list, ""
}

func expandPattern(pattern string, room int) ([]string, error) {
	names := []string{""}
	// shared follows every name. It is added only at a real range or at the end, so that many brackets
	// with one number each do not copy all the names each time.
	shared := ""
	for pattern != "" {
		literal, rest, ranged := strings.Cut(pattern, "[")
		if strings.Contains(literal, "]") {
			return nil, errBrackets
		}
		numbers := []string{""}
		if ranged {
			ranges, after, closed := strings.Cut(rest, "]")
			if !closed || strings.Contains(ranges, "[") {
				return nil, errBrackets
			}
			var err error
			if numbers, err = expandRanges(ranges, room/len(names)); err != nil {
				return nil, err
			}
			rest = after
		}
		if shared, pattern = shared+literal, rest; len(numbers) == 1 && rest != "" && len(shared) <= MaxNameBytes {
			shared += numbers[0]
			continue
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				if len(name)+len(shared)+len(number) > MaxNameBytes {
					return nil, errTooLong
				}
				longer = append(longer, name+shared+number)
			}
		}
		names, shared = longer, ""
	}
	if len(names) > room {
		return nil, errTooMany
	}
	return names, nil
}

// expandRanges expands "1-3,07". Numbers are padded to the width of their range's first.
func expandRanges(ranges string, room int) ([]string, error) {
	var numbers []string
	for part := range strings.SplitSeq(ranges, ",") {
		first, last, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			last = first
		}
		low, errLow := strconv.ParseUint(first, 10, 64)
		high, errHigh := strconv.ParseUint(last, 10, 64)
		if errLow != nil || errHigh != nil || high < low || len(first) > maxDigits || len(last) > maxDigits {
			return nil, fmt.Errorf("%.40q is not a number or a rising range", part)
		}
		if high-low >= uint64(room-len(numbers)) {
			return nil, errTooMany
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, pad(n, len(first)))
		}
	}
	return numbers, nil
}

func pad(n uint64, width int) string {
	digits := strconv.FormatUint(n, 10)
	return strings.Repeat("0", max(0, width-len(digits))) + digits
}
