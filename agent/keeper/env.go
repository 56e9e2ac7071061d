package keeper

import (
	"slices"
	"strings"
)

// overlay returns a new environment, in which the last entry of over for each name is its only one.
func overlay(env, over []string) []string {
	last := make(map[string]int, len(over))
	for i, entry := range over {
		name, _, _ := strings.Cut(entry, "=")
		last[name] = len(env) + i
	}
	merged := make([]string, 0, len(env)+len(over))
	for i, entry := range slices.Concat(env, over) {
		name, _, _ := strings.Cut(entry, "=")
		if at, replaced := last[name]; !replaced || at == i {
			merged = append(merged, entry)
		}
	}
	return merged
}

// Getenv returns the value of a variable in env, or nothing.
func Getenv(env []string, name string) string {
	for _, entry := range env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}
