package slurmconf

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the key tables of docs/configuration.md in place of checking them")

const (
	manualPath = "../../docs/configuration.md"
	manualMark = "<!-- The rest is generated from internal/slurmconf: run go generate ./internal/slurmconf -->\n"
)

func readManual(t *testing.T) (prose, tables string) {
	t.Helper()
	text, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	prose, tables, found := strings.Cut(string(text), manualMark)
	if !found {
		t.Fatalf("%s lacks the line %q", manualPath, manualMark)
	}
	return prose, tables
}

func TestManual(t *testing.T) {
	prose, tables := readManual(t)
	var want strings.Builder
	for _, keys := range allTables() {
		writeSection(&want, keys)
	}
	if *update {
		if err := os.WriteFile(manualPath, []byte(prose+manualMark+want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if tables != want.String() {
		t.Errorf("%s is out of date: run go generate ./internal/slurmconf", manualPath)
	}
}

func TestExampleInTheManual(t *testing.T) {
	prose, _ := readManual(t)
	block := func(kind string) string {
		_, rest, _ := strings.Cut(prose, "```"+kind+"\n")
		inside, _, _ := strings.Cut(rest, "```")
		return inside
	}
	if _, _, err := load(t, map[string]string{"slurm.conf": block("ini")}); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := Check(&out, "slurm.conf"); err != nil {
		t.Fatal(err)
	}
	expect(t, "$ sluiced check slurm.conf\n"+out.String(), block("console"))
}

func TestEveryKeyIsListedOnceWithAReason(t *testing.T) {
	for _, keys := range allTables() {
		seen := map[string]bool{}
		for _, k := range flatten(keys) {
			if seen[strings.ToLower(k.name)] || k.class == "" || k.reason == "" {
				t.Errorf("%s %s is repeated, or has no verdict", keys.section, k.name)
			}
			seen[strings.ToLower(k.name)] = true
		}
	}
}

func writeSection(out *strings.Builder, keys *table) {
	title := cmp.Or(keys.section, "Cluster-wide keys")
	if keys.section != "" && !isFile(keys.section) {
		title += " lines"
	}
	fmt.Fprintf(out, "\n## %s\n", title)

	header := "\n| Honoured | Default | Meaning |\n| --- | --- | --- |\n"
	for _, k := range flatten(keys) {
		if k.class != ClassHonoured {
			continue
		}
		if k.alias != "" {
			k.reason += ". Also spelled `" + k.alias + "`"
		}
		fmt.Fprintf(out, "%s| `%s` | %s | %s |\n", header, k.name, k.def, k.reason)
		header = ""
	}
	writeByReason(out, "Not needed", ClassNotNeeded, flatten(keys))
	writeByReason(out, "Unsupported", ClassUnsupported, flatten(keys))
}

func writeByReason(out *strings.Builder, title string, class Class, keys []key) {
	var reasons []string
	names, lastParent := map[string]string{}, map[string]string{}
	for _, k := range keys {
		if k.class != class {
			continue
		}
		if names[k.reason] == "" {
			reasons = append(reasons, k.reason)
		}
		parent, option, _ := strings.Cut(k.name, "=")
		if parent == lastParent[k.reason] {
			names[k.reason] += ", `" + option + "`"
		} else {
			names[k.reason] += "; `" + k.name + "`"
		}
		lastParent[k.reason] = parent
	}
	if len(reasons) > 0 {
		fmt.Fprintf(out, "\n| %s, because | Keys |\n| --- | --- |\n", title)
	}
	for _, reason := range reasons {
		fmt.Fprintf(out, "| %s | %s |\n", reason, strings.TrimPrefix(names[reason], "; "))
	}
}
