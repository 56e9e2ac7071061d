package timespec

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ParseMoment reads a date or time as --begin takes it, in the time zone of now. A time without a
// date, or a date without a year, is the next one to come.
func ParseMoment(text string, now time.Time) (time.Time, error) { return parseMoment(text, now, false) }

// ParsePastMoment is ParseMoment for sacct. A time without a date is today's, and a date without
// a year is the latest one that has come.
func ParsePastMoment(text string, now time.Time) (time.Time, error) {
	return parseMoment(text, now, true)
}

func parseMoment(text string, now time.Time, past bool) (time.Time, error) {
	now = now.Truncate(time.Second)
	lower := strings.ToLower(strings.TrimSpace(text))
	var moment time.Time
	var ok bool
	if offset, relative := strings.CutPrefix(lower, "now"); relative {
		moment, ok = addOffset(now, offset)
	} else if digits, unix := strings.CutPrefix(lower, "uts"); unix {
		seconds, err := strconv.ParseUint(digits, 10, 36)
		moment, ok = time.Unix(int64(seconds), 0).In(now.Location()), err == nil
	} else if parts, read := readCalendar(lower, now); read {
		moment, ok = parts.resolve(now, past), true
	}
	if !ok {
		return time.Time{}, fmt.Errorf("invalid date or time %.40q: expected a form such as 16:00, "+
			"2030-01-20T12:34:00, tomorrow or now+1hour", text)
	}
	return moment, nil
}

// addOffset applies what follows "now": nothing, or an offset such as "+90" or "-2days".
func addOffset(now time.Time, offset string) (time.Time, bool) {
	offset = strings.ReplaceAll(offset, " ", "")
	if offset == "" {
		return now, true
	}
	unit := strings.TrimLeft(offset[1:], "0123456789")
	count, err := strconv.ParseInt(strings.TrimSuffix(offset, unit), 10, 32)
	if err != nil || offset[0] != '+' && offset[0] != '-' {
		return now, false
	}
	switch unit {
	case "", "second", "seconds":
	case "minute", "minutes":
		count *= minute
	case "hour", "hours":
		count *= hour
	case "day", "days":
		count *= day
	case "week", "weeks":
		count *= 7 * day
	default:
		return now, false
	}
	return now.Add(time.Duration(count) * time.Second), -maxSeconds <= count && count <= maxSeconds
}

// calendar is a date, a time of day, or both. Each is held in a time.Time whose other fields mean nothing.
type calendar struct {
	date, clock                time.Time
	hasDate, hasYear, hasClock bool
}

// maxCalendarBytes is well above the longest form, and bounds the search for where the date ends.
const maxCalendarBytes = 48

// readCalendar reads a date, a time, or both in either order.
func readCalendar(text string, now time.Time) (calendar, bool) {
	if len(text) > maxCalendarBytes {
		return calendar{}, false
	}
	var c calendar
	if c.readDate(text, now) || c.readClock(text) {
		return c, true
	}
	for i := 1; i < len(text)-1; i++ {
		if !strings.ContainsRune("t- ", rune(text[i])) {
			continue
		}
		left, right := strings.TrimSpace(text[:i]), strings.TrimSpace(text[i+1:])
		if c.readDate(left, now) && c.readClock(right) || c.readDate(right, now) && c.readClock(left) {
			return c, true
		}
	}
	return calendar{}, false
}

func (c *calendar) readDate(text string, now time.Time) bool {
	c.hasDate, c.hasYear = true, true
	switch text {
	case "today":
		c.date = now
	case "tomorrow":
		c.date = now.AddDate(0, 0, 1)
	default:
		if c.date, c.hasYear = parseAny(text, "2006-1-2"); c.hasYear {
			break
		}
		if c.date, c.hasYear = parseAny(text, "1/2/06", "1.2.06", "010206"); c.hasYear {
			c.date = c.date.AddDate(2000+c.date.Year()%100-c.date.Year(), 0, 0)
			break
		}
		c.date, c.hasDate = parseAny(text, "1/2", "1.2", "0102")
	}
	return c.hasDate
}

func (c *calendar) readClock(text string) bool {
	switch text {
	case "midnight":
		text = "00:00"
	case "elevenses":
		text = "11:00"
	case "noon":
		text = "12:00"
	case "fika":
		text = "15:00"
	case "teatime":
		text = "16:00"
	}
	c.clock, c.hasClock = parseAny(text, "15:04", "15:04:05", "3:04pm", "3:04:05pm", "3:04 pm", "3:04:05 pm")
	return c.hasClock
}

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}

// resolve fills in the day or the year that was left out.
func (c calendar) resolve(now time.Time, past bool) time.Time {
	on := func(year int, month time.Month, date int) time.Time {
		return time.Date(year, month, date, c.clock.Hour(), c.clock.Minute(), c.clock.Second(), 0, now.Location())
	}
	if c.hasYear {
		return on(c.date.Date())
	}
	if !c.hasDate {
		today := on(now.Date())
		if past || today.After(now) {
			return today
		}
		return on(now.Year(), now.Month(), now.Day()+1)
	}
	thisYear := on(now.Year(), c.date.Month(), c.date.Day())
	switch {
	case past && thisYear.YearDay() > now.YearDay():
		return on(now.Year()-1, c.date.Month(), c.date.Day())
	case !past && !thisYear.After(now):
		return on(now.Year()+1, c.date.Month(), c.date.Day())
	default:
		return thisYear
	}
}

// ParsePastUnix is ParsePastMoment for a program's use: a bare number is Unix seconds, and so is the result.
func ParsePastUnix(text string, now time.Time) (int64, error) {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return seconds, nil
	}
	moment, err := ParsePastMoment(text, now)
	return moment.Unix(), err
}

// SetPast returns the setter of an option that takes what ParsePastMoment does, and keeps Unix seconds.
func SetPast(into *int64, now time.Time) func(string) error {
	return func(text string) error {
		moment, err := ParsePastMoment(text, now)
		*into = moment.Unix()
		return err
	}
}
