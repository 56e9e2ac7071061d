package slurmconf

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxSuggestedBytes is longer than any key, and bounds the work of comparing.
const maxSuggestedBytes = 48

// suggestion is the end of a message: the known word that is a slip or two from word, or nothing.
func suggestion(word string, known []string) string {
	if len(word) > maxSuggestedBytes {
		return ""
	}
	nearest, least := "", min(3, len(word)/3)+1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	if nearest == "" {
		return ""
	}
	return "; did you mean " + nearest + "?"
}

func unknownWord(word string, known []string) error {
	if near := suggestion(word, known); near != "" {
		return fmt.Errorf("unknown value %.40q%s", word, near)
	}
	return fmt.Errorf("unknown value %.40q; expected one of %s", word, strings.Join(known, ", "))
}
