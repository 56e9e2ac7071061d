package slurmconf

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func anyText(text string) (string, error) { return text, nil }

func list(text string) ([]string, error) { return splitList(text), nil }

// listOrAll reads an access list, in which ALL means no list.
func listOrAll(text string) ([]string, error) {
	if strings.EqualFold(text, "ALL") {
		return nil, nil
	}
	return list(text)
}

func nothing(text string) (struct{}, error) {
	if text != "" {
		return struct{}{}, errors.New("it takes no value")
	}
	return struct{}{}, nil
}

// identifier reads the name of a cluster, node set or partition. Such names end up in lists, in
// columns of output and in environment variables.
func identifier(text string) (string, error) {
	const maxBytes = 128
	bad := func(r rune) bool { return r == ',' || r == '=' || r == ' ' || !unicode.IsPrint(r) }
	if text == "" || len(text) > maxBytes || strings.ContainsFunc(text, bad) {
		return "", fmt.Errorf("%.40q is not a name: expected 1 to %d bytes without a space, comma or =", text, maxBytes)
	}
	return text, nil
}

// between makes a parser of whole numbers in a range. A final K multiplies by 1024.
func between[N int | int64 | uint64](least, most N) func(string) (N, error) {
	return func(text string) (N, error) {
		digits, scale := text, uint64(1)
		if rest, ok := strings.CutSuffix(strings.ToUpper(text), "K"); ok {
			digits, scale = rest, 1024
		}
		n, err := strconv.ParseUint(digits, 10, 53)
		if n *= scale; err != nil || n < uint64(least) || n > uint64(most) {
			return 0, fmt.Errorf("expected a whole number from %d to %d, not %.40q", least, most, text)
		}
		return N(n), nil
	}
}

func count(text string) (int, error)    { return between(0, math.MaxInt32)(text) }
func positive(text string) (int, error) { return between(1, math.MaxInt32)(text) }

// weight reads a weight, for which UNLIMITED is the heaviest.
func weight(text string) (int64, error) {
	if isUnlimited(text) {
		return math.MaxUint32, nil
	}
	return between[int64](0, math.MaxUint32)(text)
}

// limit reads a count that may be unlimited.
func limit(text string) (int, error) {
	if isUnlimited(text) {
		return api.Unlimited, nil
	}
	return between(0, math.MaxUint32)(text)
}

func isUnlimited(text string) bool {
	return text == "-1" || strings.EqualFold(text, "UNLIMITED") || strings.EqualFold(text, "INFINITE")
}

// megabytes reads a plain number. Slurm allows no unit here, and one would be a likely slip.
func megabytes(text string) (int64, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	if err == nil && n <= memsize.MaxMiB {
		return int64(n), nil
	}
	if mib, err := memsize.Parse(text); err == nil {
		return 0, fmt.Errorf("expected megabytes without a unit: write %d, not %q", mib, text)
	}
	return 0, fmt.Errorf("expected a whole number of megabytes, not %.40q", text)
}

// memoryLimit reads megabytes, with 0 for no limit.
func memoryLimit(text string) (int64, error) {
	if isUnlimited(text) {
		return 0, nil
	}
	return megabytes(text)
}

// minutes reads a time limit, with 0 for NONE.
func minutes(text string) (int, error) {
	if strings.EqualFold(text, "NONE") {
		return 0, nil
	}
	return timespec.ParseLimit(text)
}

// duration reads a time in any form of a time limit, and keeps its seconds.
func duration(text string) (int, error) {
	seconds, err := timespec.ParseSeconds(text)
	return int(min(seconds, math.MaxInt32)), err
}

func yesNo(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "true", "up", "1":
		return true, nil
	case "no", "false", "down", "0":
		return false, nil
	}
	return false, fmt.Errorf("expected YES or NO, not %.40q", text)
}

// word makes a parser of one of the given words, in any letter case.
func word(words ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		i := slices.IndexFunc(words, func(w string) bool { return strings.EqualFold(w, text) })
		if i < 0 {
			return "", unknownWord(text, words)
		}
		return words[i], nil
	}
}

// enforcement reads EnforcePartLimits, which once was a yes or a no.
func enforcement(text string) (string, error) {
	if on, err := yesNo(text); err == nil {
		return map[bool]string{true: "ANY", false: "NO"}[on], nil
	}
	return word("ALL", "ANY", "NO")(text)
}

// licenses reads "matlab:2,ansys". Counts of one name add up.
func licenses(text string) ([]api.License, error) {
	var all []api.License
	for _, item := range splitList(strings.ReplaceAll(text, ";", ",")) {
		name, number, counted := strings.Cut(strings.Replace(item, "=", ":", 1), ":")
		if !counted {
			number = "1"
		}
		n, err := count(number)
		if err != nil || name == "" {
			return nil, fmt.Errorf("expected NAME or NAME:COUNT, not %.40q", item)
		}
		if i := slices.IndexFunc(all, func(l api.License) bool { return l.Name == name }); i >= 0 {
			all[i].Count += n
		} else {
			all = append(all, api.License{Name: name, Count: n})
		}
	}
	return all, nil
}

func programPath(text string) (string, error) {
	if text != "" && !filepath.IsAbs(text) {
		return "", fmt.Errorf("expected a path from /, and not %.40q", text)
	}
	return text, nil
}

func money(text string) (float64, error) {
	amount, err := strconv.ParseFloat(text, 64)
	if inRange := amount >= 0 && amount < 1e12; err != nil || !inRange {
		return 0, fmt.Errorf("expected an amount such as 3.25, with no currency, and not %.40q", text)
	}
	return amount, nil
}
