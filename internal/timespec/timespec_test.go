package timespec

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestParseLimit(t *testing.T) {
	for text, want := range map[string]int{
		"0": 0, "90": 90, "0:01": 1, "100:100": 102, "1:30:00": 90, "1-": 1440, "1-2": 1560, "1-2:30": 1590, "1-0:0:1": 1441,
		"-1": api.Unlimited, "infinite": api.Unlimited, "UNLIMITED": api.Unlimited,
	} {
		if got, err := ParseLimit(text); err != nil || got != want {
			t.Errorf("ParseLimit(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "1h", "1.5", ":30", "1::", "1:2:3:4", "1-2:3:4:5", "1-2-3", "-5", "99999-0", "99999999999999999999"} {
		if _, err := ParseLimit(text); err == nil {
			t.Errorf("ParseLimit(%q) succeeded", text)
		}
	}
}

func TestDurations(t *testing.T) {
	for seconds, want := range map[int64]string{
		0: "0:00 00:00:00", 300: "5:00 00:05:00", 7380: "2:03:00 02:03:00", 93780: "1-02:03:00 1-02:03:00", -1: "INVALID INVALID",
	} {
		if got := Short(seconds) + " " + Long(seconds); got != want {
			t.Errorf("%d seconds: got %s, want %s", seconds, got, want)
		}
	}
}

func TestDurationsReadBack(t *testing.T) {
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for range 1000 {
		seconds := random.Int64N(1 << (1 + random.IntN(30)))
		for _, text := range []string{Short(seconds), Long(seconds)} {
			if got, err := ParseSeconds(text); err != nil || got != seconds {
				t.Fatalf("%d is written %s, which reads as %d, %v", seconds, text, got, err)
			}
		}
	}
}

// now is a Saturday, in a zone other than UTC.
var now = time.Date(2030, time.June, 15, 13, 30, 0, 0, time.FixedZone("", -5*hour))

func TestMoments(t *testing.T) {
	for _, c := range []struct{ text, ahead, back string }{
		{"now", "2030-06-15T13:30:00", ""},
		{"now+60", "2030-06-15T13:31:00", ""},
		{"now+2Hours", "2030-06-15T15:30:00", ""},
		{"now-1week", "2030-06-08T13:30:00", ""},
		{"16:00", "2030-06-15T16:00:00", ""},
		{"4:00PM", "2030-06-15T16:00:00", ""},
		{"teatime", "2030-06-15T16:00:00", ""},
		{"09:15:30", "2030-06-16T09:15:30", "2030-06-15T09:15:30"},
		{"12:00AM", "2030-06-16T00:00:00", "2030-06-15T00:00:00"},
		{"midnight", "2030-06-16T00:00:00", "2030-06-15T00:00:00"},
		{"today", "2030-06-15T00:00:00", ""},
		{"tomorrow noon", "2030-06-16T12:00:00", ""},
		{"tomorrowT10:00", "2030-06-16T10:00:00", ""},
		{"2031-01-20", "2031-01-20T00:00:00", ""},
		{"2031-01-20T12:34:56", "2031-01-20T12:34:56", ""},
		{"2031-01-20 12:34", "2031-01-20T12:34:00", ""},
		{"010275", "2075-01-02T00:00:00", ""},
		{"01/02/31-10:00", "2031-01-02T10:00:00", ""},
		{"0102", "2031-01-02T00:00:00", "2030-01-02T00:00:00"},
		{"12.24", "2030-12-24T00:00:00", "2029-12-24T00:00:00"},
		{"uts86400", "1970-01-01T19:00:00", ""},
	} {
		if got, err := ParseMoment(c.text, now); err != nil || got.Format(Standard) != c.ahead {
			t.Errorf("ParseMoment(%q) = %v, %v; want %s", c.text, got, err, c.ahead)
		}
		if c.back == "" {
			c.back = c.ahead
		}
		if got, err := ParsePastMoment(c.text, now); err != nil || got.Format(Standard) != c.back {
			t.Errorf("ParsePastMoment(%q) = %v, %v; want %s", c.text, got, err, c.back)
		}
	}
	for _, text := range []string{
		"", "soon", "now+", "now5", "now+1hr", "now+999999999weeks", "4pm", "13:00PM", "24:00", "2030-02-30", "2030-01-20T12", "2030-01-20T12:34:00Z",
	} {
		if got, err := ParseMoment(text, now); err == nil {
			t.Errorf("ParseMoment(%q) = %v", text, got)
		}
	}
}

func TestStamp(t *testing.T) {
	moment := time.Date(2001, time.February, 3, 4, 5, 6, 0, time.Local)
	for format, want := range map[string]string{"": "2001-02-03T04:05:06", "relative": "3 Feb 2001", "%a %T": "Sat 04:05:06"} {
		t.Setenv("SLURM_TIME_FORMAT", format)
		if got := Stamp(moment.Unix()); got != want {
			t.Errorf("format %q: got %s, want %s", format, got, want)
		}
	}
	if got := Stamp(0); got != "Unknown" {
		t.Errorf("Stamp(0) = %s", got)
	}
}

func TestRelativeStamps(t *testing.T) {
	for hours, want := range map[time.Duration]string{
		10: "23:30:00", 11: "Tomorr 00:30", -14: "Ystday 23:30", 48: "Mon 13:30", -48: "13 Jun 13:30", 24 * 365: "15 Jun 2031",
	} {
		if got := relative(now.Add(hours*time.Hour), now); got != want {
			t.Errorf("%d hours on: got %s, want %s", hours, got, want)
		}
	}
}
