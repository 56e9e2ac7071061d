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
	sorter := o.NewSorter()
	for _, record := range records {
		sorter.Add(record)
	}
	sorted := make([]R, len(records))
	for i, place := range sorter.Places() {
		sorted[i] = records[place]
	}
	return sorted
}

// Sorter orders records without keeping them. It reads each key once, because records are large and
// a sort would otherwise spend its time on cache misses.
type Sorter[R any] struct {
	keys  []keyList[R]
	count int
}

// keyList holds one key of every record.
type keyList[R any] interface {
	add(record R, count int)
	// compare is for a list that is not uniform.
	compare(i, j int) int
	uniform() bool
}

// NewSorter returns one that has no records.
func (o Order[R]) NewSorter() *Sorter[R] {
	s := new(Sorter[R])
	for _, key := range o {
		s.keys = append(s.keys, key.newList())
	}
	return s
}

// Add gives a record the next place, from 0.
func (s *Sorter[R]) Add(record R) {
	for _, keys := range s.keys {
		keys.add(record, s.count)
	}
	s.count++
}

// Places returns the records' places in order. Ties stay as they came.
func (s *Sorter[R]) Places() []int {
	telling := slices.DeleteFunc(slices.Clone(s.keys), keyList[R].uniform)
	places := make([]int, s.count)
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(i, j int) int {
		for _, keys := range telling {
			if c := keys.compare(i, j); c != 0 {
				return c
			}
		}
		return i - j
	})
	return places
}

func (k sortKey[R]) newList() keyList[R] {
	switch {
	case k.Rank != nil:
		return &keysOf[R, int64]{read: k.Rank, order: cmp.Compare[int64], sign: k.sign}
	case k.Host != nil:
		return &keysOf[R, string]{read: k.Host, order: hostlist.Compare, sign: k.sign}
	}
	return &keysOf[R, string]{read: k.Text, order: strings.Compare, sign: k.sign}
}

// keysOf holds one key for as long as all records share it, as they often do.
type keysOf[R any, K comparable] struct {
	read  func(R) K
	order func(a, b K) int
	sign  int
	keys  []K
}

func (l *keysOf[R, K]) add(record R, count int) {
	key := l.read(record)
	if len(l.keys) == 1 {
		if key == l.keys[0] {
			return
		}
		l.keys = slices.Repeat(l.keys, count)
	}
	l.keys = append(l.keys, key)
}

func (l *keysOf[R, K]) uniform() bool { return len(l.keys) <= 1 }

func (l *keysOf[R, K]) compare(i, j int) int { return l.sign * l.order(l.keys[i], l.keys[j]) }
