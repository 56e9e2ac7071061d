package hostlist

import (
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/internal/bounded"
)

// maxFileBytes gives each of MaxHosts a line of ordinary length.
const maxFileBytes = 64 * MaxHosts

// ReadFile lists the hosts in a file of hostlists, any number to a line. A # starts a comment, and
// HOST*N is HOST.
func ReadFile(path string) ([]string, error) {
	content, err := bounded.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	var lists []string
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			word, _, _ = strings.Cut(word, "*")
			lists = append(lists, word)
		}
	}
	hosts, err := Expand(strings.Join(lists, ","))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return hosts, nil
}
