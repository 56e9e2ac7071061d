package columns

import (
	"fmt"
	"strings"
)

// ParseOrder reads the keys of -S, such as "P,-t", into one comparison. A key is a field's letter
// or the word "cluster", after an optional "+" or "-". The commas are optional.
func (fields Fields[R]) ParseOrder(keys string) (func(a, b R) int, error) {
	type key struct {
		compare func(a, b R) int
		sign    int
	}
	var order []key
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
			order, sign = append(order, key{field.order(), sign}), 1
		}
	}
	return func(a, b R) int {
		for _, key := range order {
			if c := key.compare(a, b); c != 0 {
				return key.sign * c
			}
		}
		return 0
	}, nil
}

func (f *Field[R]) order() func(a, b R) int {
	if f.Compare != nil {
		return f.Compare
	}
	return func(a, b R) int { return strings.Compare(f.Text(a), f.Text(b)) }
}
