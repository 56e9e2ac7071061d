// Package flagrange keeps a slip of the finger in a load test's flags from swamping a cluster.
package flagrange

import (
	"cmp"
	"fmt"
)

// Check refuses a flag's value unless it is from least to most.
func Check[T cmp.Ordered](name string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s must be from %v to %v", name, least, most)
	}
	return nil
}
