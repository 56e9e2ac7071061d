// Package reserve knows what a reservation holds, when, and for whom, and makes one from what an
// operator types. It is pure and deterministic.
package reserve

import (
	"iter"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	hour = 3600
	day  = 24 * hour
	week = 7 * day
)

// Period is from Start until just before End.
type Period struct{ Start, End int64 }

// Has reports whether a moment is in the period.
func (p Period) Has(moment int64) bool { return p.Start <= moment && moment < p.End }

// interval is the seconds from one start to the next, or 0 if the reservation does not recur.
func interval(r *api.Reservation) int64 {
	switch {
	case r.Has(api.Hourly):
		return hour
	case r.Has(api.Daily), r.Has(api.Weekday), r.Has(api.Weekend):
		return day
	case r.Has(api.Weekly):
		return week
	}
	return 0
}

func fallsOn(r *api.Reservation, start int64) bool {
	weekday := time.Unix(start+int64(r.Zone), 0).UTC().Weekday()
	weekend := weekday == time.Saturday || weekday == time.Sunday
	return (!r.Has(api.Weekday) || !weekend) && (!r.Has(api.Weekend) || weekend)
}

// Periods yields those that have not ended by a moment. They follow from the first, so recurring needs no events.
func Periods(r *api.Reservation, now int64) iter.Seq[Period] {
	return func(yield func(Period) bool) {
		p, step := Period{r.StartTime, r.EndTime}, interval(r)
		if step == 0 {
			_ = p.End > now && yield(p)
			return
		}
		if p.End <= now {
			skipped := ((now-p.End)/step + 1) * step
			p = Period{p.Start + skipped, p.End + skipped}
		}
		for missed := 0; missed < week/day; p = (Period{p.Start + step, p.End + step}) {
			if missed++; !fallsOn(r, p.Start) {
				continue
			}
			if missed = 0; !yield(p) {
				return
			}
		}
	}
}

// Next returns the period that a moment is in, or else the one after it.
func Next(r *api.Reservation, now int64) (Period, bool) {
	for p := range Periods(r, now) {
		return p, true
	}
	return Period{}, false
}

// During reports whether any of its periods has a part in another.
func During(r *api.Reservation, other Period) bool {
	p, found := Next(r, other.Start)
	return found && p.Start < other.End
}

// coincide reports whether two reservations are ever active together. All recurrences repeat within a week.
func coincide(a, b *api.Reservation, now int64) bool {
	from := max(now, a.StartTime, b.StartTime)
	for p := range Periods(a, from) {
		if p.Start > from+week && interval(b) != 0 || p.Start >= b.EndTime && interval(b) == 0 {
			break
		}
		if During(b, Period{max(p.Start, from), p.End}) {
			return true
		}
	}
	return false
}
