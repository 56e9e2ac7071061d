package slurmconf

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// load writes files into a new working folder, and loads its slurm.conf.
func load(t *testing.T, files map[string]string) (*api.Config, []Finding, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Load("slurm.conf")
}

func mustParse(t *testing.T, text string) *api.Config {
	t.Helper()
	cfg, err := Parse(text)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return cfg
}

func expect[V any](t *testing.T, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestSpellingChangesNothing(t *testing.T) {
	lines := [][]string{
		{"ClusterName=lab"}, {"KillWait=5"}, {"SchedulerParameters=bf_window=60,bf_continue"},
		{"NodeName=n[1-3]", "CPUs=4", "Features=a,b"}, {"PartitionName=p", "Nodes=n[1-2]", "MaxTime=1-0"},
	}
	var plain strings.Builder
	for _, line := range lines {
		plain.WriteString(strings.Join(line, " ") + "\n")
	}
	want := mustParse(t, plain.String())

	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 200 {
		text, newline := pick("", "\uFEFF"), pick("\n", "\r\n", "\r")
		for _, i := range random.Perm(len(lines)) {
			text += pick("", newline, `# a "comment \`+newline, "\t")
			for _, p := range lines[i] {
				key, value, _ := strings.Cut(p, "=")
				text += pick(key, strings.ToLower(key), strings.ToUpper(key)) + pick("=", " = ", "\t=") + pick(value, `"`+value+`"`) +
					pick(" ", "\t", "\u00a0", ` \`+newline+" ", ` \ # why`+newline)
			}
			text += pick("", "#KillWait=9") + newline
		}
		if diff := cmp.Diff(want, mustParse(t, strings.TrimSuffix(text, pick("", newline)))); diff != "" {
			t.Fatalf("%q reads differently:\n%s", text, diff)
		}
	}
}

func TestQuotesAndEscapes(t *testing.T) {
	cfg := mustParse(t, `NodeName=n1 Reason="see ticket #12" Comment=a\#b\\ Extra=one,\`+"\n"+`two Features=""`)
	node := cfg.Nodes[0]
	expect(t, []string{node.Reason, node.Comment, node.Extra}, []string{"see ticket #12", `a#b\`, "one,two"})
}

func TestUTF16(t *testing.T) {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFFNodeName=n1 Comment=café\r\n")) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	cfg, _, err := load(t, map[string]string{"slurm.conf": string(data)})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, cfg.Nodes[0].Comment, "café")
}

func TestInclude(t *testing.T) {
	cfg, findings, err := load(t, map[string]string{
		"slurm.conf":     "ClusterName=Lab\ninclude %c.conf\nINCLUDE \"nodes/*.conf\" # all\nInclude spare/*.conf\n",
		"lab.conf":       "NodeName=DEFAULT CPUs=2",
		"nodes/a.conf":   "Include beside\nInclude outer\n",
		"nodes/b.conf":   "NodeName=n3\n",
		"nodes/beside":   "\nNodeName=n1\n",
		"outer":          "NodeName=n2\n",
		"nodes/a.conf.1": "not a configuration",
	})
	if err != nil {
		t.Fatal(err)
	}
	var places []string
	for _, f := range findings {
		if f.Key == "NodeName" {
			places = append(places, fmt.Sprintf("%s:%d", f.File, f.Line))
		}
	}
	expect(t, places, []string{"lab.conf:1", "nodes/beside:2", "outer:1", "nodes/b.conf:1"})
	expect(t, cfg.Nodes[2].CPUs, 2)
}

func TestBadFiles(t *testing.T) {
	deep := map[string]string{"slurm.conf": "Include 0"}
	wide := map[string]string{"slurm.conf": "Include 0", "8": ""}
	for i := range 20 {
		deep[fmt.Sprint(i)] = fmt.Sprint("Include ", i+1)
	}
	for i := range 8 {
		wide[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintln("Include", i+1), 20)
	}
	for want, files := range map[string]map[string]string{
		"slurm.conf: no such file":                     {},
		"slurm.conf: there is no NodeName line":        {"slurm.conf": "# nothing\n"},
		"slurm.conf is not a text file":                {"slurm.conf": "\x7fELF\x00"},
		"past 16 MiB":                                  {"slurm.conf": strings.Repeat("#", maxSourceBytes+1)},
		"stopped after 100 errors":                     {"slurm.conf": strings.Repeat("prose\n", 5000)},
		"slurm.conf:2: Include: open gone":             {"slurm.conf": "\nInclude gone"},
		"slurm.conf:1: Include: %c needs":              {"slurm.conf": "Include %c"},
		"other:1: Include: slurm.conf includes itself": {"slurm.conf": "Include other", "other": "Include ./slurm.conf"},
		"nested more than 16 deep":                     deep,
		"more than 10000 files":                        wide,
	} {
		_, _, err := load(t, files)
		expectError(t, err, want)
	}
}

func TestAllErrorsAreReportedInOrder(t *testing.T) {
	_, err := Parse(`PartitionName=p Nodes=n[1-9] MaxTime=soon
NodeName=n[1-2] CPUs=4 \
   RealMemory=16G
KilWait=3
SelectTypeParameters=CR_Cor_Memory
SchedulerParameters=bf_window=0
MaxTime=5
Licenses=a:1, b:2
`)
	if err == nil {
		t.Fatal("no error")
	}
	expect(t, strings.Split(err.Error(), "\n"), []string{
		`slurm.conf:1: Nodes: no NodeName or NodeSet line defines n[3-9]`,
		`slurm.conf:1: MaxTime: invalid time "soon": expected M, M:S, H:M:S, D-H, D-H:M, D-H:M:S or UNLIMITED`,
		`slurm.conf:3: RealMemory: expected megabytes without a unit: write 16384, not "16G"`,
		`slurm.conf:4: unknown key "KilWait"; did you mean KillWait?`,
		`slurm.conf:5: SelectTypeParameters: unknown value "CR_Cor_Memory"; did you mean CR_Core_Memory?`,
		`slurm.conf:6: SchedulerParameters: bf_window: expected a whole number from 1 to 43200, not "0"`,
		`slurm.conf:7: MaxTime belongs on a PartitionName line, not on a line of its own`,
		`slurm.conf:8: expected Key=Value, not "b:2" (a value with spaces needs double quotes)`,
	})
}

// Whatever a key is given, the answer is a configuration or an error that says where.
func TestAnyValueIsAnswered(t *testing.T) {
	values := []string{"", "0", "-1", "1", "65535", "99999999999999999999", "ALL", "DEFAULT", "[", "x[1-3]", ",", ":", "=", "\xff", "1:", "K"}
	for _, keys := range slurmConfTables() {
		for _, name := range keys.names() {
			for _, value := range values {
				line := fmt.Sprintf("%s=%q", name, value)
				if keys.section != "" && keys.section != name {
					line = keys.section + "=x1 " + line
				}
				if cfg, err := Parse(line); cfg == nil && !strings.HasPrefix(fmt.Sprint(err), "slurm.conf:1: ") {
					t.Errorf("%s: %v", line, err)
				}
			}
		}
	}
}
