package gres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxKinds bounds the resources that one list names.
const maxKinds = 64

// Amount is a count of one resource. Without a Type, any will do.
type Amount = api.GresCount

// Format is the inverse of Parse.
func Format(amounts []Amount) string {
	items := make([]string, len(amounts))
	for i, a := range amounts {
		items[i] = Label(a.Name, a.Type) + ":" + strconv.FormatInt(a.Count, 10)
	}
	return strings.Join(items, ",")
}

// Label is NAME, or NAME:TYPE.
func Label(name, kind string) string { return strings.TrimSuffix(name+":"+kind, ":") }

// Parse reads a list of [gres/]NAME[:TYPE][:COUNT], or "none". The count may also follow "=". Of two
// items for the same resource the later stands, and one with a count of 0 is left out.
func Parse(list string) ([]Amount, error) {
	if list == "" || strings.EqualFold(list, "none") {
		return nil, nil
	}
	if strings.Count(list, ",") >= maxKinds {
		return nil, fmt.Errorf("more than %d resources are named", maxKinds)
	}
	var amounts []Amount
	for item := range strings.SplitSeq(list, ",") {
		amount, err := parseItem(item)
		if err != nil {
			return nil, err
		}
		amounts = slices.DeleteFunc(amounts, func(a Amount) bool { return a.Name == amount.Name && a.Type == amount.Type })
		if amount.Count > 0 {
			amounts = append(amounts, amount)
		}
	}
	return amounts, nil
}

func parseItem(item string) (Amount, error) {
	text := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(item), "gres/"), "gres:")
	fields := strings.Split(strings.Replace(text, "=", ":", 1), ":")
	amount := Amount{Name: strings.ToLower(fields[0]), Count: 1}
	counted := len(fields) == 3 || strings.Contains(text, "=")
	count, err := ParseCount(fields[len(fields)-1])
	if err == nil && len(fields) > 1 {
		amount.Count, fields = count, fields[:len(fields)-1]
	}
	if len(fields) > 2 || slices.Contains(fields, "") || counted && err != nil {
		return Amount{}, fmt.Errorf("expected NAME[:TYPE][:COUNT], not %.40q", item)
	}
	if len(fields) == 2 {
		amount.Type = fields[1]
	}
	return amount, nil
}

// ParseCount reads a number that K, M, G, T or P may multiply by a power of 1024.
func ParseCount(text string) (int64, error) {
	digits, shift := text, 0
	if text != "" {
		if i := strings.Index("KMGTP", strings.ToUpper(text[len(text)-1:])); i >= 0 {
			digits, shift = text[:len(text)-1], 10*(i+1)
		}
	}
	n, err := strconv.ParseUint(digits, 10, 63-shift)
	if err != nil {
		return 0, fmt.Errorf("expected a count such as 4 or 10G, not %.40q", text)
	}
	return int64(n << shift), nil
}

// Count adds up the grants of one name.
func Count(grants []api.Grant, name string) (count int64) {
	for i := range grants {
		if grants[i].Name == name {
			count += grants[i].Count
		}
	}
	return count
}

// Sum adds grants to amounts, by name and type.
func Sum(amounts []Amount, grants []api.Grant) []Amount {
	for _, grant := range grants {
		i := slices.IndexFunc(amounts, func(a Amount) bool { return a.Name == grant.Name && a.Type == grant.Type })
		if i < 0 {
			i, amounts = len(amounts), append(amounts, Amount{Name: grant.Name, Type: grant.Type})
		}
		amounts[i].Count += grant.Count
	}
	return amounts
}

// Total adds up the amounts of one name.
func Total(amounts []Amount, name string) (count int64) {
	for _, a := range amounts {
		if a.Name == name {
			count += a.Count
		}
	}
	return count
}

// Tracked keeps the amounts that count as TRES, given the configuration's TrackedGres.
func Tracked(amounts []Amount, tracked []string) (kept []Amount) {
	counts := func(label string) bool {
		return len(tracked) == 0 || label == api.GPU || slices.Contains(tracked, strings.ToLower(label))
	}
	for _, a := range amounts {
		if !counts(Label(a.Name, a.Type)) {
			a.Type = ""
		}
		if counts(Label(a.Name, a.Type)) {
			kept = Sum(kept, []api.Grant{{Name: a.Name, Type: a.Type, Count: a.Count}})
		}
	}
	return kept
}
