package jobspec

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sluice-hpc/sluice/internal/signals"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// MaxNice bounds --nice in both directions.
	MaxNice = 2147483645
	// DefaultNice is what --nice means without a value.
	DefaultNice = 100
	// topPriority is the highest priority that can be given by hand.
	topPriority = 4294967293

	defaultWarningSeconds = 60
	maxWarningSeconds     = 65535
	// lastMoment is the end of the year 9999, the last that a time stamp can show.
	lastMoment = 253402300799
)

// parseCount reads a whole number from 0 to limit, in plain digits.
func parseCount(text string, limit int) (int, bool) {
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil || number > uint64(limit) {
		return 0, false
	}
	return int(number), true
}

// ParseNodes reads --nodes: a count, or a range of counts. A count may end in k or m.
func ParseNodes(text string) (least, most int, refusal *api.Error) {
	first, last, isRange := strings.Cut(text, "-")
	least, ok := parseNodeCount(first)
	most = least
	if ok && isRange {
		most, ok = parseNodeCount(last)
	}
	switch {
	case !ok && strings.ContainsAny(text, ",:"):
		return 0, 0, api.Errorf(api.CodeUnsupported, "%q is not a valid node count: lists and steps of sizes are not supported", clip(text))
	case !ok:
		return 0, 0, api.Errorf(api.CodeInvalidOption, "%q is not a valid node count", clip(text))
	case most < least:
		return 0, 0, api.Errorf(api.CodeInvalidOption, "Maximum node count %d is less than minimum node count %d", most, least)
	}
	return least, most, nil
}

func parseNodeCount(text string) (int, bool) {
	shift := 0
	if text != "" {
		switch text[len(text)-1] {
		case 'k', 'K':
			text, shift = text[:len(text)-1], 10
		case 'm', 'M':
			text, shift = text[:len(text)-1], 20
		}
	}
	count, ok := parseCount(text, maxJobCPUs>>shift)
	return count << shift, ok
}

// ParseSignal reads --signal: [{R|B}:]SIGNAL[@SECONDS]. R concerns reservations, and changes
// nothing for a job outside one.
func ParseSignal(text string) (api.Warning, bool) {
	warning := api.Warning{Seconds: defaultWarningSeconds}
	for range 2 {
		flags, rest, found := strings.Cut(text, ":")
		if !found {
			break
		}
		if flags == "" || strings.Trim(flags, "BbRr") != "" {
			return warning, false
		}
		warning.Batch = warning.Batch || strings.ContainsAny(flags, "Bb")
		text = rest
	}
	name, seconds, _ := strings.Cut(text, "@")
	number, err := signals.Parse(name)
	if err != nil || number < 1 {
		return warning, false
	}
	warning.Signal = number
	ok := true
	if seconds != "" {
		warning.Seconds, ok = parseCount(seconds, maxWarningSeconds)
	}
	return warning, ok
}

// ParseOpenMode reads --open-mode, of which Slurm looks at the first letter only.
func ParseOpenMode(text string) (string, bool) {
	switch strings.ToLower(text[:min(1, len(text))]) {
	case "a":
		return "append", true
	case "t":
		return "truncate", true
	}
	return "", false
}

// ParseMailType reads --mail-type, and returns its events in Slurm's order, with ALL spelled out.
// As in Slurm, one known word is enough.
func ParseMailType(text string) (string, bool) {
	all := []string{"INVALID_DEPEND", "BEGIN", "END", "FAIL", "REQUEUE", "STAGE_OUT"}
	rest := []string{"TIME_LIMIT", "TIME_LIMIT_90", "TIME_LIMIT_80", "TIME_LIMIT_50", "ARRAY_TASKS"}
	if len(text) > maxLabelBytes {
		return "", false
	}
	words := strings.Split(strings.ToUpper(text), ",")
	if slices.Contains(words, "NONE") {
		return "", true
	}
	if slices.Contains(words, "ALL") {
		words = append(words, all...)
	}
	events := slices.DeleteFunc(slices.Concat(all, rest), func(event string) bool { return !slices.Contains(words, event) })
	return strings.Join(events, ","), len(events) > 0
}

// ParsePriority reads --priority: a number, or TOP.
func ParsePriority(text string) (int64, bool) {
	if strings.EqualFold(text, "top") {
		return topPriority, true
	}
	priority, ok := parseCount(text, topPriority)
	return int64(priority), ok
}

// ParseUmask reads a umask in octal.
func ParseUmask(text string) (uint32, bool) {
	mask, err := strconv.ParseUint(text, 8, 9)
	return uint32(mask), err == nil
}

// unixDigits is the fewest digits that mean Unix seconds, since sbatch reads six as MMDDYY.
const unixDigits = 7

// Moment spells a time for a request, so that the cluster's time zone does not matter.
func Moment(at time.Time) api.Value {
	digits := strconv.FormatInt(max(at.Unix(), 1), 10)
	return api.Value(strings.Repeat("0", max(0, unixDigits-len(digits))) + digits)
}

// parseMoment reads a begin time or a deadline. Zero stands for none.
func parseMoment(text string, now time.Time) (int64, bool) {
	if text == "" || text == "0" {
		return 0, true
	}
	if seconds, ok := parseCount(text, lastMoment); ok && len(text) >= unixDigits {
		return int64(seconds), true
	}
	at, err := timespec.ParseMoment(text, now)
	return max(at.Unix(), 1), err == nil && at.Unix() <= lastMoment
}

// PlainAddress reports whether a mail program can take a text for nothing but addresses: not for an option, a file or a pipe.
func PlainAddress(text string) bool {
	for address := range strings.SplitSeq(text, ",") {
		if address == "" || strings.ContainsAny(address[:1], "-+.") || strings.ContainsFunc(address, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._+-@", r)
		}) {
			return false
		}
	}
	return true
}

// Switches is what --switches asks. Wait is in seconds, or api.Unlimited for the cluster's most.
type Switches struct{ Count, Wait int }

// ParseSwitches reads COUNT[@TIME].
func ParseSwitches(text string) (Switches, bool) {
	digits, wait, _ := strings.Cut(text, "@")
	count, ok := parseCount(digits, math.MaxInt32)
	seconds, err := timespec.ParseSeconds(cmp.Or(wait, "UNLIMITED"))
	return Switches{count, int(min(seconds, math.MaxInt32))}, ok && err == nil
}
