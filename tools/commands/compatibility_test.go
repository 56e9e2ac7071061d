package commands

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
)

const (
	compatibilityPath = "../../docs/compatibility.md"
	compatibilityMark = "<!-- The rest is made from the tables of options and keys by `go generate ./tools/commands`. Do not edit. -->\n"
)

// TestManualOnCompatibility keeps docs/compatibility.md, below its mark, equal to what the tables say.
func TestManualOnCompatibility(t *testing.T) {
	text, err := os.ReadFile(compatibilityPath)
	if err != nil {
		t.Fatal(err)
	}
	prose, tables, found := strings.Cut(string(text), compatibilityMark)
	if !found {
		t.Fatalf("%s lacks the line %q", compatibilityPath, compatibilityMark)
	}
	want := compatibility(slices.DeleteFunc(slurmCommands(), isForeign), slurmconf.Catalog())
	if *update {
		if err := os.WriteFile(compatibilityPath, []byte(prose+compatibilityMark+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if tables != want {
		t.Errorf("%s is out of date: run go generate ./tools/commands", compatibilityPath)
	}
}

// isForeign picks out the commands of PBS and LSF. All of Slurm's begin with an s.
func isForeign(command *cli.Command) bool { return command.Name[0] != 's' }

func compatibility(commands []*cli.Command, keys []slurmconf.Entry) string {
	var out strings.Builder
	writeOptionCounts(&out, commands)
	out.WriteString("\n### Options that are refused\n\nThe command fails and says why, so a script that has one of these must change.\n")
	writeOptions(&out, commands, func(o getopt.Option) string { return o.Refused })
	out.WriteString("\n### Options that are ignored\n\nThe command warns, and goes on as if the option were not there.\n")
	writeOptions(&out, commands, func(o getopt.Option) string { return o.Ignored })
	writeRemarks(&out, commands)
	writeEmptyFields(&out, commands)
	writeKeys(&out, keys)
	return out.String()
}

// groups collects values under labels, both in the order of their first use.
type groups struct {
	labels []string
	values map[string][]string
}

func (g *groups) add(label, value string) {
	if g.values == nil {
		g.values = map[string][]string{}
	}
	if g.values[label] == nil {
		g.labels = append(g.labels, label)
	}
	g.values[label] = append(g.values[label], value)
}

func writeRow(out *strings.Builder, cells ...any) {
	for _, cell := range cells {
		fmt.Fprintf(out, "| %s ", strings.ReplaceAll(fmt.Sprint(cell), "|", `\|`))
	}
	out.WriteString("|\n")
}

func writeHeader(out *strings.Builder, titles ...string) {
	fmt.Fprintf(out, "\n| %s |\n|%s\n", strings.Join(titles, " | "), strings.Repeat(" --- |", len(titles)))
}

func codeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }

func sectionsOf(command *cli.Command) []cli.Section {
	if command.Sections == nil {
		return nil
	}
	return command.Sections()
}

func writeOptionCounts(out *strings.Builder, commands []*cli.Command) {
	out.WriteString("\n## Commands\n\nEach command's page lists the options that work. The counts include `--help` and Sluice's own, such as `--at`.\n")
	out.WriteString("An option that is on neither that page nor this one is an error.\n")
	writeHeader(out, "Command", "Options that work", "Ignored", "Refused")
	for _, command := range commands {
		sections := optionSections(command.Options())
		writeRow(out, fmt.Sprintf("[%s](commands/%[1]s.md)", command.Name), len(sections[0].Rows), len(sections[1].Rows), len(sections[2].Rows))
	}
}

// writeOptions lists the options that have a reason, once for all the commands that share both.
func writeOptions(out *strings.Builder, commands []*cli.Command, reason func(getopt.Option) string) {
	var users groups
	for _, command := range commands {
		for _, option := range command.Options() {
			if why := reason(option); why != "" {
				users.add(option.Name()+" "+why, command.Name)
			}
		}
	}
	writeHeader(out, "Option", "Of", "Why")
	for _, label := range slices.Sorted(slices.Values(users.labels)) {
		name, why, _ := strings.Cut(label, " ")
		writeRow(out, "`"+name+"`", strings.Join(users.values[label], ", "), why)
	}
}

// writeRemarks repeats what the commands' own pages say is different or not supported.
func writeRemarks(out *strings.Builder, commands []*cli.Command) {
	for _, command := range commands {
		var remarks string
		for _, section := range sectionsOf(command) {
			if section.Title == "Differences from Slurm" {
				remarks += strings.TrimSpace(section.Text) + "\n"
			} else if _, lacked, found := strings.Cut(section.Text, "Not supported: "); found {
				words := strings.Split(strings.TrimRight(lacked, ".\n"), ", ")
				remarks += fmt.Sprintf("- %s that are missing: %s.\n", section.Title, codeList(words))
			}
		}
		if remarks != "" {
			fmt.Fprintf(out, "\n### More on %s\n\n%s", command.Name, remarks)
		}
	}
}

// constantField matches the description of a field that has no information.
var constantField = regexp.MustCompile("^(blank|always (`[^`]*`|\\w+))$")

func writeEmptyFields(out *strings.Builder, commands []*cli.Command) {
	var fields groups
	for _, command := range commands {
		for _, section := range sectionsOf(command) {
			if !strings.HasSuffix(strings.ToLower(section.Title), "fields") {
				continue
			}
			// A field's name follows its letter, where it may have one.
			column := max(slices.Index(section.Header, "-O"), slices.Index(section.Header, "Name"), 0)
			for _, row := range section.Rows {
				if constantField.MatchString(row[len(row)-1]) {
					fields.add(command.Name+": "+strings.ToLower(section.Title), cmp.Or(row[column], row[0]))
				}
			}
		}
	}
	out.WriteString("\n### Output fields that say nothing\n\nA format may name these, but they are blank or never change.\n")
	writeHeader(out, "Of", "Fields")
	for _, label := range fields.labels {
		writeRow(out, label, codeList(fields.values[label]))
	}
}

func writeKeys(out *strings.Builder, keys []slurmconf.Entry) {
	var classes groups
	unsupported := map[string]*groups{}
	for _, key := range keys {
		place := key.Section
		if !strings.HasSuffix(place, ".conf") {
			place = "slurm.conf: " + cmp.Or(place, "cluster-wide")
		}
		classes.add(place, string(key.Class))
		if key.Class == slurmconf.ClassUnsupported {
			unsupported[place] = cmp.Or(unsupported[place], &groups{})
			unsupported[place].add(key.Reason, key.Name)
		}
	}
	out.WriteString("\n## Configuration\n\n[Configuration](configuration.md) describes the keys that are honoured, and says why others are not needed.\n")
	out.WriteString("Each option of a key such as `SchedulerParameters` counts as one. An unsupported key does not stop a cluster from starting.\n")
	writeHeader(out, "Keys of", "Honoured", "Not needed", "Unsupported")
	for _, place := range classes.labels {
		count := map[slurmconf.Class]int{}
		for _, class := range classes.values[place] {
			count[slurmconf.Class(class)]++
		}
		writeRow(out, place, count[slurmconf.ClassHonoured], count[slurmconf.ClassNotNeeded], count[slurmconf.ClassUnsupported])
	}
	for _, place := range classes.labels {
		if reasons := unsupported[place]; reasons != nil {
			fmt.Fprintf(out, "\n### Unsupported in %s\n", place)
			writeHeader(out, "Keys", "Why, or what to do")
			for _, reason := range reasons.labels {
				writeRow(out, keyList(reasons.values[reason]), reason)
			}
		}
	}
}

// keyList names a key once for all of its options: "Key=a, b".
func keyList(names []string) string {
	var options groups
	for _, name := range names {
		key, option, _ := strings.Cut(name, "=")
		options.add(key, option)
	}
	var keys []string
	for _, key := range options.labels {
		keys = append(keys, strings.TrimSuffix(key+"="+strings.Join(options.values[key], ", "), "="))
	}
	return "`" + strings.Join(keys, "`; `") + "`"
}
