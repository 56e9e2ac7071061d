package taskset

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxSteppedIndices bounds the work of one Parse. Ranges with a step are added index by index, and
// a short text could repeat a long one thousands of times.
const maxSteppedIndices = 2 * api.MaxArrayIndex

// Parse reads indices such as "1-9:2,20". The empty text is the empty set.
func Parse(text string) (*Set, error) {
	s := &Set{}
	stepped := uint64(0)
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		first, last, step, err := parseRange(part)
		if err != nil {
			return nil, fmt.Errorf("invalid array indices %.40q: %w", part, err)
		}
		if step == 1 && first < last {
			s.bits.AddRange(first, last+1)
			continue
		}
		if stepped += (last-first)/step + 1; stepped > maxSteppedIndices {
			return nil, fmt.Errorf("invalid array indices: more than %d are listed", maxSteppedIndices)
		}
		for index := first; index <= last; index += step {
			s.bits.Add(uint32(index))
		}
	}
	return s, nil
}

// SteppedIndices counts the indices that Parse adds one by one.
func SteppedIndices(text string) (count int) {
	for part := range strings.SplitSeq(text, ",") {
		if first, last, step, err := parseRange(part); err == nil && (step > 1 || first == last) {
			count += int((last-first)/step + 1)
		}
	}
	return count
}

// ParseArray reads the argument of --array, such as "1-9%2". The set is never empty, and a
// throttle of 0 means none.
func ParseArray(text string) (set *Set, throttle int, err error) {
	indices, limit, _ := strings.Cut(unbracket(text), "%")
	if limit != "" {
		n, err := strconv.ParseUint(limit, 10, 31)
		if err != nil {
			return nil, 0, fmt.Errorf("invalid array throttle %.40q: expected a whole number", limit)
		}
		throttle = int(n)
	}
	if set, err = Parse(unbracket(indices)); err != nil {
		return nil, 0, err
	}
	if set.Len() == 0 {
		return nil, 0, errors.New("invalid array indices: none are given")
	}
	return set, throttle, nil
}

func unbracket(text string) string {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		return text[1 : len(text)-1]
	}
	return text
}

func parseRange(part string) (first, last, step uint64, err error) {
	bounds, stepText, hasStep := strings.Cut(strings.TrimSpace(part), ":")
	firstText, lastText, isRange := strings.Cut(bounds, "-")
	if !isRange {
		lastText = firstText
	}
	if !hasStep {
		stepText = "1"
	}
	first, errFirst := strconv.ParseUint(firstText, 10, 63)
	last, errLast := strconv.ParseUint(lastText, 10, 63)
	step, errStep := strconv.ParseUint(stepText, 10, 32)
	switch {
	case errFirst != nil || errLast != nil || errStep != nil || hasStep && !isRange:
		err = errors.New("expected N, N-M or N-M:STEP")
	case last < first:
		err = errors.New("the range ends before it starts")
	case step == 0:
		err = errors.New("the step is 0")
	case last > api.MaxArrayIndex:
		err = fmt.Errorf("the highest index is %d", api.MaxArrayIndex)
	}
	return first, last, step, err
}

// String folds the set as squeue does: "1-3,7", or "0-20:4" for a long, evenly spaced set.
func (s *Set) String() string {
	if s.Len() > 5 && s.Max()-s.Min() > 10 {
		if step := s.Step(); step > 1 {
			return fmt.Sprintf("%d-%d:%d", s.Min(), s.Max(), step)
		}
	}
	if s.Len() == 0 {
		return ""
	}
	// The usual set is one range, and may have a million members.
	if int(s.Max()-s.Min()) == s.Len()-1 {
		return string(appendRange(nil, s.Min(), s.Max()))
	}
	var out []byte
	first, last := s.Min(), s.Min()
	for index := range s.All() {
		if index-last > 1 {
			out = append(appendRange(out, first, last), ',')
			first = index
		}
		last = index
	}
	return string(appendRange(out, first, last))
}

func appendRange(out []byte, first, last uint32) []byte {
	out = strconv.AppendUint(out, uint64(first), 10)
	if last > first {
		out = strconv.AppendUint(append(out, '-'), uint64(last), 10)
	}
	return out
}
