package sluice

import (
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/sluice-hpc/sluice/"

// TestImportRules keeps the parts of the architecture apart. Rules cover indirect imports too.
func TestImportRules(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	servers := []string{"github.com/nats-io/nats-server", "github.com/ClickHouse/", "services/", "agent"}
	forbidden := map[string][]string{
		"services/":            {"services/", "agent", "tools/"},
		"agent":                {"services/", "events", "projections/", "tools/"},
		"projections/":         {"services/", "agent", "tools/"},
		"events":               {"services/", "projections/", "agent", "tools/"},
		"schemas/":             {"services/", "projections/", "events", "agent", "tools/"},
		"tools/sluice ":        append([]string{"github.com/nats-io/nats.go/jetstream"}, servers...),
		"tools/client ":        servers,
		"projections/cluster ": {"github.com/nats-io/", "github.com/ClickHouse/"},
	}
	for line := range strings.Lines(strings.ReplaceAll(string(listing), module, "")) {
		names := strings.Fields(line)
		for importer, prefixes := range forbidden {
			if !strings.HasPrefix(line, importer) {
				continue
			}
			for _, imported := range names[1:] {
				for _, prefix := range prefixes {
					if strings.HasPrefix(imported, prefix) && service(imported) != service(names[0]) {
						t.Errorf("%s imports %s", names[0], imported)
					}
				}
			}
		}
	}
}

// service is the first two elements of a path, which a service shares with its own sub-packages.
func service(path string) string {
	parts := strings.SplitN(path, "/", 3)
	return strings.Join(parts[:min(2, len(parts))], "/")
}
