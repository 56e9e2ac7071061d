package sacctfile_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/internal/sacctfile"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var table = [][]string{
	{"JobID", "JobIDRaw", "User", "State", "ExitCode", "Start", "End", "Timelimit", "AllocTRES", "NodeList", "JobName"},
	{"7_2", "9", "ann", "FAILED", "3:0", "2024-03-01T10:00:00", "2024-03-01T11:00:00", "1-00:00:00", "cpu=8,gres/gpu=2,mem=1.5G,node=2", "n[1-2]", "a|b"},
	{"7_2.batch", "9.batch", "", "FAILED", "3:0", "2024-03-01T10:00:00", "2024-03-01T11:00:00", "", "cpu=4,node=1", "n1", "batch"},
	{"10", "10", "bob", "RUNNING", "0:0", "2024-03-01T10:00:00", "Unknown", "UNLIMITED", "cpu=1,node=1", "n3", "on"},
}

func text(order []int, end string) (all string) {
	for _, row := range table {
		var values []string
		for _, column := range order {
			values = append(values, row[column])
		}
		all += strings.Join(values, "|") + end
	}
	return all
}

func read(text string) (records []api.Record, left sacctfile.Summary, err error) {
	left, err = sacctfile.Read(strings.NewReader(text), time.UTC, func(r *api.Record) error {
		records = append(records, *r)
		return nil
	})
	return records, left, err
}

var inOrder = []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}

func TestAnyOrderOfColumnsGivesTheSameRecords(t *testing.T) {
	want, left, err := read(text(inOrder, "\n"))
	if err != nil || len(want) != 1 || left.Unfinished != 1 {
		t.Fatalf("got %d records, %+v and %v", len(want), left, err)
	}
	job := want[0].Job
	if job.JobID != 9 || job.Array.JobID != 7 || job.Spec.Name != "a|b" || job.Spec.TimeLimit != 1440 || job.Mem != 1536 || job.EndTime-job.StartTime != 3600 || len(want[0].Steps) != 1 {
		t.Errorf("got %+v", want[0])
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		got, _, err := read(text(random.Perm(len(inOrder)), []string{"\n", "|\n", "\r\n|||\r\n"}[random.IntN(3)]))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("seed %d: %v\n%s", seed, err, diff)
		}
	}
}

func TestBadFiles(t *testing.T) {
	good := text(inOrder, "\n")
	for _, c := range [][2]string{
		{"", "it is empty"},
		{"JobID|User\n1|ann\n", "line 1: the header has no column State"},
		{"JobID,User\n", "line 1: the header's columns are not separated by | or ;"},
		{good + "11|11|ann\n", "line 5: it has 3 columns, and the header has 11"},
		{strings.Replace(good, "FAILED", "SLEEPY", 1), `line 2: "SLEEPY"`},
		{strings.Replace(good, "cpu=8", "cpu=eight", 1), "line 2: "},
	} {
		if _, _, err := read(c[0]); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("got %v, want %s", err, c[1])
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(text(inOrder, "\n"))
	f.Fuzz(func(t *testing.T, text string) {
		records, _, _ := read(text)
		for _, record := range records {
			if job := record.Job; job.JobID == 0 || job.EndTime < job.StartTime {
				t.Errorf("accepted %+v", job)
			}
		}
	})
}
