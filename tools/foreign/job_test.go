package foreign

import (
	"math/rand/v2"
	"os/exec"
	"testing"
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
	for text, want := range map[string]string{"12": "12", "12.pbs.lab": "12", "12[].pbs": "12", "12[3]": "12_3", "12.3": "12_3", "12[1-4].pbs": "12_[1-4]", "fit": ""} {
		if got, isID := jobID(text); isID != (want != "") || isID && string(got) != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
