package asof

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestMoments(t *testing.T) {
	now := time.Date(2030, 1, 20, 12, 0, 0, 0, time.FixedZone("", 3600))
	const restOfSecond = 999 * time.Millisecond
	after := func(d time.Duration) api.Moment { return api.Moment{Millis: now.Add(d).UnixMilli()} }
	for text, want := range map[string]api.Moment{
		"seq:42":                        {Sequence: 42},
		"now-1hour":                     after(-time.Hour + restOfSecond),
		"11:00":                         after(-time.Hour + restOfSecond),
		"2030-01-20T12:00:00":           after(restOfSecond),
		"2030-01-20T11:00:00Z":          after(restOfSecond),
		"2030-01-20T12:00:00.250":       after(250 * time.Millisecond),
		"2030-01-20T13:00:00.250+02:00": after(250 * time.Millisecond),
	} {
		if got, err := parseMoment(text, now, restOfSecond); err != nil || got != want {
			t.Errorf("%s: got %+v, %v, want %+v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{"seq:0": "from 1 up", "seq:x": "from 1 up", "": "invalid moment", "soon": "invalid moment", "1800000000": "uts1800000000"} {
		if _, err := parseMoment(text, now, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
