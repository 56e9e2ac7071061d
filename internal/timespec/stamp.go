package timespec

import (
	"os"
	"time"

	"github.com/ncruces/go-strftime"
)

// Standard is the layout of Slurm's time stamps.
const Standard = "2006-01-02T15:04:05"

// Stamp writes a Unix time in the local zone, as SLURM_TIME_FORMAT asks: "standard", "relative" or
// a strftime format. Zero is "Unknown".
func Stamp(unix int64) string {
	if unix == 0 {
		return "Unknown"
	}
	moment := time.Unix(unix, 0)
	switch format := os.Getenv("SLURM_TIME_FORMAT"); format {
	case "", "standard":
		return moment.Format(Standard)
	case "relative":
		return relative(moment, time.Now())
	default:
		return strftime.Format(format, moment)
	}
}

// relative says less of a moment the nearer it is.
func relative(moment, now time.Time) string {
	switch days := dayNumber(moment) - dayNumber(now); {
	case days == 0:
		return moment.Format("15:04:05")
	case days == -1:
		return "Ystday " + moment.Format("15:04")
	case days == 1:
		return "Tomorr " + moment.Format("15:04")
	case days > 1 && days < 7:
		return moment.Format("Mon 15:04")
	case moment.Year() == now.Year():
		return moment.Format("2 Jan 15:04")
	default:
		return moment.Format("2 Jan 2006")
	}
}

func dayNumber(moment time.Time) int64 {
	_, offset := moment.Zone()
	return (moment.Unix() + int64(offset)) / day
}
