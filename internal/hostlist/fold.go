package hostlist

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Fold writes hosts as a hostlist that Expand gives back unchanged, in the same order. As in
// Slurm, only the number that ends a name is folded.
func Fold(hosts []string) string {
	var out strings.Builder
	for len(hosts) > 0 {
		if out.Len() > 0 {
			out.WriteByte(',')
		}
		prefix, numbers := sharedPrefix(hosts)
		if len(numbers) < 2 {
			out.WriteString(hosts[0])
			hosts = hosts[1:]
			continue
		}
		out.WriteString(prefix)
		out.WriteByte('[')
		writeRanges(&out, numbers)
		out.WriteByte(']')
		hosts = hosts[len(numbers):]
	}
	return out.String()
}

// FoldSorted folds hosts in Compare's order, without duplicates. It leaves its argument alone.
func FoldSorted(hosts []string) string {
	sorted := slices.Clone(hosts)
	slices.SortFunc(sorted, Compare)
	return Fold(slices.Compact(sorted))
}

// Compare orders names as people do, with "n2" before "n10". Names that differ only in their last
// number stay together, and among them so do those of one width.
func Compare(a, b string) int {
	prefixA, numberA := splitNumber(a)
	prefixB, numberB := splitNumber(b)
	if prefixA != prefixB {
		return comparePrefixes(prefixA, prefixB)
	}
	return compareNumbers(numberA, numberB)
}

func compareNumbers(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func comparePrefixes(a, b string) int {
	for a != "" && b != "" {
		digitsA, digitsB := leadingDigits(a), leadingDigits(b)
		if digitsA == 0 || digitsB == 0 {
			digitsA, digitsB = 1, 1
		}
		if order := compareNumbers(a[:digitsA], b[:digitsB]); order != 0 {
			return order
		}
		a, b = a[digitsA:], b[digitsB:]
	}
	return cmp.Compare(len(a), len(b))
}

// sharedPrefix returns the numbers of the leading hosts that differ in nothing else.
func sharedPrefix(hosts []string) (prefix string, numbers []string) {
	prefix, _ = splitNumber(hosts[0])
	for _, host := range hosts {
		other, number := splitNumber(host)
		if other != prefix || number == "" || len(number) > maxDigits {
			break
		}
		numbers = append(numbers, number)
	}
	return prefix, numbers
}

func writeRanges(out *strings.Builder, numbers []string) {
	for start := 0; start < len(numbers); {
		first, _ := strconv.ParseUint(numbers[start], 10, 64)
		end := start + 1
		for end < len(numbers) && numbers[end] == pad(first+uint64(end-start), len(numbers[start])) {
			end++
		}
		if start > 0 {
			out.WriteByte(',')
		}
		out.WriteString(numbers[start])
		if end-start > 1 {
			out.WriteByte('-')
			out.WriteString(numbers[end-1])
		}
		start = end
	}
}

func splitNumber(host string) (prefix, number string) {
	i := len(host)
	for i > 0 && isDigit(host[i-1]) {
		i--
	}
	return host[:i], host[i:]
}

func leadingDigits(s string) int {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return i
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
