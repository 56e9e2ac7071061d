// Package timespec reads and writes Slurm's time limits, durations, dates and times.
package timespec

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Lengths of time, in seconds.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

// maxSeconds is about 68 years, and leaves room to add a duration to any date.
const maxSeconds = math.MaxInt32

// ParseLimit reads a time limit in any form of ParseSeconds, and rounds it up to minutes. It
// returns api.Unlimited for no limit. Zero stays zero: whether that means no limit is for the caller.
func ParseLimit(text string) (minutes int, err error) {
	seconds, err := ParseSeconds(text)
	if err != nil || seconds == api.Unlimited {
		return int(seconds), err
	}
	return int((seconds + minute - 1) / minute), nil
}

// ParseSeconds reads M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. It returns api.Unlimited for
// "UNLIMITED", "INFINITE" and "-1".
func ParseSeconds(text string) (int64, error) {
	if text == "-1" || strings.EqualFold(text, "UNLIMITED") || strings.EqualFold(text, "INFINITE") {
		return api.Unlimited, nil
	}
	fields, units := strings.Split(text, ":"), []int64{minute, 1}
	if days, clock, ok := strings.Cut(text, "-"); ok {
		clock = cmp.Or(clock, "0")
		fields, units = append([]string{days}, strings.Split(clock, ":")...), []int64{day, hour, minute, 1}
	} else if len(fields) == 3 {
		units = []int64{hour, minute, 1}
	}
	var seconds int64
	for i, field := range fields {
		n, err := strconv.ParseUint(field, 10, 40)
		if err != nil || i >= len(units) {
			return 0, fmt.Errorf("invalid time %.40q: expected M, M:S, H:M:S, D-H, D-H:M, D-H:M:S or UNLIMITED", text)
		}
		seconds += int64(n) * units[i]
	}
	if seconds > maxSeconds {
		return 0, fmt.Errorf("invalid time %.40q: the most is %d days, or UNLIMITED", text, maxSeconds/day)
	}
	return seconds, nil
}

// Short writes a duration as squeue and sinfo do: "5:00", "2:03:00", "1-02:03:00".
func Short(seconds int64) string {
	switch {
	case seconds < 0 || seconds >= day:
		return Long(seconds)
	case seconds >= hour:
		return joinClock(seconds/hour, seconds%hour/minute, seconds%minute)
	default:
		return joinClock(seconds/minute, seconds%minute)
	}
}

// joinClock is "%d:%02d..." without fmt, which took a tenth of a long listing's time.
func joinClock(first int64, rest ...int64) string {
	text := strconv.AppendInt(make([]byte, 0, len("23:59:59")), first, 10)
	for _, part := range rest {
		text = append(text, ':', byte('0'+part/10), byte('0'+part%10))
	}
	return string(text)
}

// Long writes a duration as scontrol and sacct do: "00:05:00", "1-02:03:00".
func Long(seconds int64) string {
	if seconds < 0 {
		return "INVALID"
	}
	clock := Clock(seconds % day)
	if seconds >= day {
		return strconv.FormatInt(seconds/day, 10) + "-" + clock
	}
	return clock
}

// Clock writes HH:MM:SS, with days counted among the hours.
func Clock(seconds int64) string {
	return fmt.Sprintf("%02d:%02d:%02d", seconds/hour, seconds%hour/minute, seconds%minute)
}
