package reserve

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// monday is midnight in UTC.
const monday = 1_798_416_000

func randomReservation(random *rand.Rand) *api.Reservation {
	start := monday + random.Int64N(2*week/600)*600
	flags := [][]string{nil, {api.Hourly}, {api.Daily}, {api.Weekday}, {api.Weekend}, {api.Weekly}}
	return &api.Reservation{StartTime: start, EndTime: start + 600*(1+random.Int64N(5)), Flags: flags[random.IntN(len(flags))]}
}

// activeAt goes by the definition, with no help from Periods.
func activeAt(r *api.Reservation, moment int64) bool {
	since := moment - r.StartTime
	if since < 0 {
		return false
	}
	if step := interval(r); step != 0 {
		since %= step
	}
	weekend := (moment-since-monday)%week >= 5*day
	return since < r.EndTime-r.StartTime && (!r.Has(api.Weekday) || !weekend) && (!r.Has(api.Weekend) || weekend)
}

func TestPeriodsAndClashesAgreeWithTheCalendar(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		a, b, clash := randomReservation(random), randomReservation(random), false
		for moment := int64(monday); moment < monday+4*week; moment += 600 {
			if got := During(a, Period{moment, moment + 1}); got != activeAt(a, moment) {
				t.Fatalf("seed %d: %+v is active at %d: %t", seed, a, moment, got)
			}
			clash = clash || activeAt(a, moment) && activeAt(b, moment)
		}
		if coincide(a, b, monday) != clash {
			t.Fatalf("seed %d: %+v and %+v clash: %t", seed, a, b, clash)
		}
	}
}
