package sacctmgr

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// The request for one without a name would delete the users themselves.
func TestDeletingAWCKeyNeedsItsName(t *testing.T) {
	for line, good := range map[string]bool{"wckey where user=ann": false, "wckey main user=ann": true, "user ann": true} {
		if _, err := parseWords(api.Delete, strings.Fields(line)); (err == nil) != good {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
