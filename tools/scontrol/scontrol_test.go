package scontrol

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/cli/clitest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestCommandsThatNeedNoCluster(t *testing.T) {
	for _, c := range []struct {
		line, want string
		status     int
	}{
		{"show hostnames n[08-10],m", "n08\nn09\nn10\nm\n", 0},
		{"SLURM_JOB_NODELIST=g[1-2] SHO HOSTN", "g1\ng2\n", 0},
		{"show hostlist=n2,n1,n2", "n[2,1-2]\n", 0},
		{"show hostlists n2,n1,n2", "n[1-2,2]\n", 0},
		{"vers", "slurm 24.11.0\n", 0},
		{"show hostnames", "scontrol: error: host list is empty\n", 1},
		{"sh job", "invalid keyword: sh\n", 1},
		{"show p", "invalid entity:p for keyword:show \n", 1},
		{"rel", "too few arguments for keyword:rel\n", 1},
		{"show job 1 2", "too many arguments for keyword:show\n", 1},
		{"show job 1.0", "scontrol_print_job error: Invalid job id specified\n", 1},
		{"hold abc", "Invalid job id specified for job abc\n", 1},
		{"-Q hold abc", "", 1},
		{"update job=1", "No changes specified\n", 1},
		{"update job= comment=x", "Invalid job id specified\n", 1},
		{"update job=1 colour=red", "Update of this parameter is not supported: colour=red\nRequest aborted\n", 1},
		{"update job=1 comment", "Invalid input: comment\nRequest aborted\n", 1},
		{"update job=1 start=soon", "Invalid time specification: StartTime=soon\n", 1},
		{"update node=n1 state=dra", "You must specify a reason when DOWNING or DRAINING a node. Request denied\n", 1},
		{"delete reservation", "scontrol: error: Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'\n", 1},
		{"token lifespan=0", "scontrol: error: invalid lifespan \"0\": give a number of seconds, or infinite\n", 1},
		{"notify 1", "scontrol: error: \"notify\" is not supported\n", 1},
		{"show fed", "scontrol: error: \"show federation\" is not supported\n", 1},
	} {
		session := clitest.New("scontrol", strings.Fields(c.line)...)
		status := Command().Main(t.Context(), session.Env)
		if got := session.Output(); got != c.want || status != c.status {
			t.Errorf("scontrol %s: got %q, status %d; want %q, status %d", c.line, got, status, c.want, c.status)
		}
	}
}

func TestCommandsFromStandardInput(t *testing.T) {
	session := clitest.New("scontrol")
	session.Stdin = strings.NewReader("\ufeffshow hostlist 'a1 a2'\r\n\r\n!!\r\nnope\r\nquit\r\nversion")
	status := Command().Main(t.Context(), session.Env)
	want := "scontrol: show hostlist 'a1 a2'\na[1-2]\nscontrol: \nscontrol: !!\na[1-2]\n" +
		"scontrol: nope\ninvalid keyword: nope\nscontrol: quit\n"
	if got := session.Output(); got != want || status != 1 {
		t.Errorf("got %q, status %d; want %q, status 1", got, status, want)
	}
}

func TestNoRowHidesAnother(t *testing.T) {
	for _, table := range [][]command{commands(), entities()} {
		for _, row := range table {
			if found := find(table, strings.ToUpper(row.name)); found == nil || found.name != row.name {
				t.Errorf("%s finds %+v", row.name, found)
			}
		}
	}
}

func TestJobChangesAreSpelledOut(t *testing.T) {
	now := time.Date(2030, 1, 2, 10, 0, 0, 0, time.FixedZone("east", 3600))
	settings, err := parseSettings([]string{"timel+=5", "PART=gpu", "nice", "dep=", "comment=a=b", "start=noon"})
	if err != nil {
		t.Fatal(err)
	}
	got, err := jobChanges(settings, now)
	want := map[string]api.Value{
		"TimeLimit+": "5", "Partition": "gpu", "Nice": "", "Dependency": "", "Comment": "a=b",
		"StartTime": api.Value(fmt.Sprint(now.Add(2 * time.Hour).Unix())),
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestQuotedWordsSurviveSplitting(t *testing.T) {
	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	letters := []rune("a= \t'\"é\\")
	for range 1000 {
		var words, quoted []string
		for range random.IntN(5) {
			word := make([]rune, random.IntN(6))
			for i := range word {
				word[i] = letters[random.IntN(len(letters))]
			}
			words = append(words, string(word))
			quoted = append(quoted, "'"+strings.ReplaceAll(string(word), "'", `'"'"'`)+"'")
		}
		line := strings.Join(quoted, " \t")
		if got, err := cli.SplitWords(line); err != nil || !slices.Equal(got, words) {
			t.Fatalf("%s: got %q, %v; want %q", line, got, err, words)
		}
		if _, err := cli.SplitWords(line + ` "open`); err == nil {
			t.Fatalf("%s: an open quote was accepted", line)
		}
	}
}
