package hostlist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/bounded"
)

// maxFileBytes gives each of MaxHosts a line of ordinary length.
const maxFileBytes = 64 * MaxHosts

// ReadFile lists the hosts in a file of hostlists, any number to a line. A # starts a comment, and
// HOST*N is HOST, N times.
func ReadFile(path string) ([]string, error) {
	content, err := bounded.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		text.WriteString(line + "\n")
	}
	hosts, err := ExpandRepeats(text.String())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return hosts, nil
}

// ExpandRepeats is Expand for a list in which HOST*N stands for HOST, N times.
func ExpandRepeats(list string) (hosts []string, err error) {
	for rest := list; rest != ""; {
		var item string
		item, rest = cutPattern(rest)
		pattern, count, repeated := strings.Cut(item, "*")
		times := 1
		if repeated {
			if times, err = strconv.Atoi(count); err != nil || times < 1 || times > MaxHosts {
				return nil, fmt.Errorf("invalid count in %.80q", item)
			}
		}
		names, err := Expand(pattern)
		if err != nil {
			return nil, err
		}
		if len(hosts)+len(names)*times > MaxHosts {
			return nil, errTooMany
		}
		for _, name := range names {
			hosts = append(hosts, slices.Repeat([]string{name}, times)...)
		}
	}
	return hosts, nil
}
