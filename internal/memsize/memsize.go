// Package memsize reads and writes sizes of memory and disk as Slurm does. Units are powers of 1024.
package memsize

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Unit is a power of 1024.
type Unit int

// The units, from the smallest.
const (
	Bytes Unit = iota
	KiB
	MiB
	GiB
	TiB
	PiB
)

// letters are the suffixes of the units from KiB on.
const letters = "KMGTP"

// MaxMiB is an exbibyte. Sums of many such sizes still fit an int64.
const MaxMiB = 1 << 40

// ParseUnit reads a unit's letter, as --units takes it.
func ParseUnit(text string) (Unit, error) {
	if i := strings.Index(letters, strings.ToUpper(text)); len(text) == 1 && i >= 0 {
		return KiB + Unit(i), nil
	}
	return 0, fmt.Errorf("invalid unit %.20q: expected one of K, M, G, T and P", text)
}

// Parse reads a whole number with an optional unit, such as "500", "4G" or "4gb". The unit defaults
// to M, and kibibytes round up.
func Parse(text string) (mib int64, err error) {
	suffix := strings.TrimLeft(text, "0123456789")
	digits := text[:len(text)-len(suffix)]
	unit := MiB
	if suffix != "" {
		unit, err = ParseUnit(strings.TrimSuffix(strings.ToUpper(suffix), "B"))
	}
	if err != nil || digits == "" || unit > TiB {
		return 0, fmt.Errorf("invalid size %.40q: expected a whole number and then K, M, G or T", text)
	}
	number, _ := strconv.ParseFloat(digits, 64) // Too many digits give +Inf, which is refused below.
	size := math.Ceil(convert(number, unit, MiB))
	if size > MaxMiB {
		return 0, fmt.Errorf("invalid size %.40q: the most is %s", text, Format(MaxMiB))
	}
	return int64(size), nil
}

// Format writes mebibytes in the largest unit that keeps them exact: "1500M", "1.50G", "2G".
func Format(mib int64) string { return Style{}.Format(float64(mib), MiB) }

// Style is a choice of unit, as --units and --noconvert make it. The zero value is Format's.
type Style struct {
	// Unit, unless it is zero, is used for every size.
	Unit Unit
	// NoConvert keeps each size in the unit that it came in, unless Unit is set.
	NoConvert bool
	// Round takes the largest unit even where it is not exact: "1.46G" for 1500M.
	Round bool
}

// Format writes an amount of the given unit, with two decimals unless it comes out whole.
func (s Style) Format(amount float64, unit Unit) string {
	if amount < 1 && amount > -1 {
		return "0"
	}
	switch {
	case s.Unit != 0:
		amount, unit = convert(amount, unit, s.Unit), s.Unit
	case !s.NoConvert:
		for amount >= 1024 && unit < PiB && (s.Round || int64(amount)%512 == 0) {
			amount, unit = amount/1024, unit+1
		}
	}
	decimals := 2
	if amount == math.Trunc(amount) {
		decimals = 0
	}
	number := strconv.FormatFloat(amount, 'f', decimals, 64)
	if unit == Bytes {
		return number
	}
	return number + letters[unit-KiB:unit]
}

func convert(amount float64, from, to Unit) float64 { return math.Ldexp(amount, 10*int(from-to)) }
