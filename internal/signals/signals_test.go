package signals

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]int{"HUP": 1, "kill": 9, "SIGUSR1": 10, "sigterm": 15, "XCPU": 24, "SYS": 31, "34": 34} {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("Parse(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "SIG", "0", "-9", "65", "NOPE"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) succeeded", text)
		}
	}
}

func TestEveryNameReadsBack(t *testing.T) {
	for signal := 1; signal <= Max; signal++ {
		if got, err := Parse(Name(signal)); err != nil || got != signal {
			t.Errorf("%d is named %s, which reads as %d, %v", signal, Name(signal), got, err)
		}
	}
}
