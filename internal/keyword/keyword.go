// Package keyword reads words as sacctmgr and sreport take them: in any letter case, and cut short.
package keyword

import "strings"

// Find returns the first item that has a typed name among its own, or else the first with one that
// starts so, or -1. Spaces separate an item's names.
func Find[T any](items []T, names func(*T) string, typed string) int {
	for _, whole := range []bool{true, false} {
		for i := range items {
			for name := range strings.FieldsSeq(names(&items[i])) {
				if typed != "" && len(typed) <= len(name) && strings.EqualFold(name[:len(typed)], typed) && (!whole || len(typed) == len(name)) {
					return i
				}
			}
		}
	}
	return -1
}

// Index is Find for items that are only names.
func Index(names []string, typed string) int {
	return Find(names, func(own *string) string { return *own }, typed)
}

// Unquoted drops the quotes round a value.
func Unquoted(text string) string {
	if len(text) >= 2 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : len(text)-1]
	}
	return text
}
