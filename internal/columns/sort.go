package columns

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
)

// Order is the keys of -S, most significant first.
type Order[R any] []sortKey[R]

type sortKey[R any] struct {
	*Field[R]
	sign int
}

// ParseOrder reads keys such as "P,-t". A key is a field's letter or the word "cluster", after an
// optional "+" or "-". The commas are optional.
func (fields Fields[R]) ParseOrder(keys string) (Order[R], error) {
	var order Order[R]
	sign := 1
	for rest := keys; rest != ""; {
		letter := rest[0]
		if after, found := strings.CutPrefix(rest, "cluster"); found {
			rest, sign = after, 1 // There is one cluster.
			continue
		}
		rest = rest[1:]
		switch field := fields.byLetter(letter); {
		case letter == ',' || letter == '+':
			sign = 1
		case letter == '-':
			sign = -1
		case field == nil:
			return nil, fmt.Errorf("Invalid sort specification: %c", letter)
		default:
			order, sign = append(order, sortKey[R]{field, sign}), 1
		}
	}
	return order, nil
}

// Letters lists the letters of the keys.
func (o Order[R]) Letters() []byte {
	letters := make([]byte, len(o))
	for i, key := range o {
		letters[i] = key.Letter
	}
	return letters
}

// Sorted returns the records in order. Ties stay as they came.
func (o Order[R]) Sorted(records []R) []R {
	var comparisons []func(i, j int) int
	for _, key := range o {
		if compare := key.comparison(records); compare != nil {
			comparisons = append(comparisons, compare)
		}
	}
	places := make([]int, len(records))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(i, j int) int {
		for _, compare := range comparisons {
			if c := compare(i, j); c != 0 {
				return c
			}
		}
		return i - j
	})
	sorted := make([]R, len(records))
	for i, place := range places {
		sorted[i] = records[place]
	}
	return sorted
}

func (k sortKey[R]) comparison(records []R) func(i, j int) int {
	switch {
	case k.Rank != nil:
		return compareBy(records, k.Rank, cmp.Compare, k.sign)
	case k.Host != nil:
		return compareBy(records, k.Host, hostlist.Compare, k.sign)
	}
	return compareBy(records, k.Text, strings.Compare, k.sign)
}

// compareBy reads each record's key once, because records are large and a sort would otherwise
// spend its time on cache misses. It returns nil for a key that all records share.
func compareBy[R any, K comparable](records []R, key func(R) K, compare func(a, b K) int, sign int) func(i, j int) int {
	keys := make([]K, len(records))
	for i, record := range records {
		keys[i] = key(record)
	}
	if !slices.ContainsFunc(keys, func(k K) bool { return k != keys[0] }) {
		return nil
	}
	return func(i, j int) int { return sign * compare(keys[i], keys[j]) }
}
