package getopt

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func testTable() Table {
	return Table{
		{Long: "all", Short: 'a'},
		{Long: "format", Short: 'o', Arg: "spec", Env: []string{"OLD_FORMAT", "FORMAT"}},
		{Long: "jobs", Short: 'j', Arg: "ids", Optional: true},
		{Long: "start"},
		{Long: "starttime", Arg: "time"},
		{Long: "user", Aliases: []string{"users"}, Short: 'u', Arg: "names"},
		{Long: "json", Refused: "not yet", Env: []string{"JSON"}},
		{Short: 'x', Ignored: "it means nothing here"},
	}
}

func describe(matches []Match, operands []string) string {
	var words []string
	for _, m := range matches {
		if m.HasValue {
			words = append(words, m.Name()+"="+m.Value)
		} else {
			words = append(words, m.Name())
		}
	}
	return strings.Join(append(append(words, "|"), operands...), " ")
}

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"-ao%i":            "--all --format=%i |",
		"-o -a":            "--format=-a |",
		"--format -- x":    "--format=-- | x",
		"--form=a=b":       "--format=a=b |",
		"--format=":        "--format= |",
		"-j 1":             "--jobs | 1",
		"-aj1 --job=2":     "--all --jobs=1 --jobs=2 |",
		"--start":          "--start |",
		"--use me":         "--user=me |",
		"a -a - b -- -o":   "--all | a - b -o",
		"--nope=1":         "unrecognized option '--nope=1'",
		"-aZ":              "invalid option -- 'Z'",
		"-o":               "option requires an argument -- 'o'",
		"--form":           "option '--format' requires an argument",
		"--al=1":           "option '--all' doesn't allow an argument",
		"--sta":            "option '--sta' is ambiguous; possibilities: '--start' '--starttime'",
		"-\x00":            "invalid option -- '\x00'",
		"--start --users=": "--start --user= |",
	} {
		matches, operands, err := testTable().Parse(strings.Fields(line), Permute)
		got := describe(matches, operands)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", line, got, want)
		}
	}
}

func TestStopAtOperand(t *testing.T) {
	matches, operands, err := testTable().Parse(strings.Fields("-a job.sh -o x -- --nope"), StopAtOperand)
	if got, want := describe(matches, operands), "--all | job.sh -o x -- --nope"; err != nil || got != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

// Whichever way a value is attached, and whatever it looks like, it comes back unchanged.
func TestEverySpellingReadsBack(t *testing.T) {
	seed := uint64(time.Now().UnixNano())
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	pieces := []string{"-", "--", "=", "a", "all", " ", "é", "\n"}
	for range 2000 {
		var args, want, wantOperands []string
		for range random.IntN(6) {
			value := pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))]
			long := "--format"[:3+random.IntN(6)]
			spellings := [][]string{{"-o", value}, {"-o" + value}, {long, value}, {long + "=" + value}}
			args, want = append(args, spellings[random.IntN(len(spellings))]...), append(want, value)
			if random.IntN(3) == 0 {
				args, wantOperands = append(args, "x"+value), append(wantOperands, "x"+value)
			}
		}
		matches, operands, err := testTable().Parse(args, Permute)
		same := slices.EqualFunc(matches, want, func(m Match, value string) bool { return m.Long == "format" && m.Value == value })
		if err != nil || !same || !slices.Equal(operands, wantOperands) {
			t.Fatalf("%q gave %q and %v", args, describe(matches, operands), err)
		}
	}
}

func TestApplyTakesSourcesInTurn(t *testing.T) {
	var format string
	var warnings []string
	warn := func(text string, args ...any) { warnings = append(warnings, fmt.Sprintf(text, args...)) }
	table := testTable()
	table[1].Set = String(&format)
	environment := map[string]string{"OLD_FORMAT": "old", "FORMAT": "new"}
	inherited := table.FromEnv(func(name string) string { return environment[name] })
	if err := Apply(inherited, warn); err != nil || format != "new" {
		t.Errorf("the environment gave %q and %v", format, err)
	}

	typed, _, _ := table.Parse([]string{"-xxotyped"}, Permute)
	if err := Apply(append(inherited, typed...), warn); err != nil || format != "typed" {
		t.Errorf("the command line gave %q and %v", format, err)
	}
	if want := []string{"-x is ignored: it means nothing here"}; !slices.Equal(warnings, want) {
		t.Errorf("warnings are %q, want %q", warnings, want)
	}

	environment["JSON"] = "1"
	err := Apply(table.FromEnv(func(name string) string { return environment[name] }), warn)
	if want := "--json (from JSON) is not supported: not yet"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}
