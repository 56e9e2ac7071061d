package foreign

import (
	"errors"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// TestUsersTextStaysText gives a wrapper's shell every kind of character that it could act on.
func TestUsersTextStaysText(t *testing.T) {
	pieces := []string{"'", `"`, "$(exit 9)", "`", "\\", "\n", " ", "*", ";", "$HOME", "END_", "é"}
	for seed := range uint64(40) {
		random, text := rand.New(rand.NewPCG(seed, 0)), ""
		for range 6 {
			text += pieces[random.IntN(len(pieces))]
		}
		j := &job{}
		j.export("GIVEN", text)
		out, err := exec.CommandContext(t.Context(), "/bin/sh", "-c", j.wrap("", `printf '%s|%s' "$GIVEN" "$1"`+"\nexit\n"+text, []string{text})).CombinedOutput()
		if err != nil || string(out) != text+"|"+text {
			t.Fatalf("seed %d: %q came out as %q, with %v", seed, text, out, err)
		}
	}
}

func TestJobIDs(t *testing.T) {
	for text, want := range map[string]string{"12": "12", "12.pbs.lab": "12", "12[].pbs": "12", "12[3]": "12_3", "12.3": "12_3", "12[1-4].pbs": "12_[1-4]", "12.1-9:2": "12_[1-9:2]", "12.": "12", "fit": ""} {
		if got, isID := jobID(text); isID != (want != "") || isID && string(got) != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestBeginTimes(t *testing.T) {
	now := time.Date(2030, time.January, 31, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"1300.30": "2030-01-31 13:00:30", "1100": "2030-02-01 11:00:00", "311300": "2030-01-31 13:00:00", "021100": "2030-02-02 11:00:00",
		"01021100": "2030-01-02 11:00:00", "203101021100": "2031-01-02 11:00:00", "2500": "", "130": "",
	} {
		if got, err := beginTime(text, now); (err != nil) != (want == "") || err == nil && got.Format(time.DateTime) != want {
			t.Errorf("%s: got %v and %v, want %s", text, got, err, want)
		}
	}
}

func TestOptionsBecomeThoseOfSbatch(t *testing.T) {
	for line, want := range map[string]string{
		"bsub -B -N":           "--mail-type=BEGIN --mail-type=END",
		"qsub -m be -m a":      "--mail-type=NONE --mail-type=FAIL",
		"bsub -gpu -":          "--gpus-per-node=1",
		"bsub -gpu num=2/host": "--gpus-per-node=2",
		"bsub -gpu num=2/task": "--gpus-per-task=2",
		"qsub -pe openmp 2-4":  "--cpus-per-task=4",
		"qsub -pe openmpi 4":   "--ntasks=4",
	} {
		words, j := strings.Fields(line), &job{}
		table := map[string][]option{"bsub": bsubOptions(), "qsub": qsubOptions()}[words[0]]
		typed, _, err := split(table, words[1:])
		if err = errors.Join(err, j.read(table, "", "#PBS", typed)); err != nil || !strings.HasSuffix(strings.Join(j.options, " "), want) {
			t.Errorf("%s: got %q and %v, want %s", line, j.options, err, want)
		}
	}
}

func TestTimeUsedLeavesOutSuspensions(t *testing.T) {
	job := &api.Job{State: api.Completed, StartTime: 100, EndTime: 200, SuspendedSeconds: 70, Shares: make([]api.Share, 1)}
	if got := elapsed(job); got != "00:00:30" {
		t.Errorf("got %s", got)
	}
}
