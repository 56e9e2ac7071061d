package scontrol

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// The keys that say what a command acts on.
var (
	keyJobID       = keyword{"JobId", 3}
	keyJobName     = keyword{"JobName", 4}
	keyUser        = keyword{"UserId", 3}
	keyStep        = keyword{"StepId", 4}
	keyNode        = keyword{"NodeName", 3}
	keyPartition   = keyword{"PartitionName", 3}
	keyReservation = keyword{"ReservationName", 3}
)

// setting is one KEY=VALUE word. After "+=" or "-=", the sign ends the key.
type setting struct{ key, value string }

type settings []setting

// parseSettings also takes a space for the first '=', as in "job 41", a bare "Nice", and a bare
// "Reservation" before other keys.
func parseSettings(args []string) (settings, error) {
	var parsed settings
	for i := 0; i < len(args); i++ {
		key, value, found := strings.Cut(args[i], "=")
		switch {
		case found, keyword{"Nice", 2}.matches(key):
		case i == 0 && len(args) > 1 && !strings.Contains(args[1], "="):
			i, value = 1, args[1]
		case i == 0 && len(args) > 1 && keyReservation.matches(key):
		default:
			return nil, cli.Failf("Invalid input: %s\nRequest aborted", key)
		}
		parsed = append(parsed, setting{key, value})
	}
	return parsed, nil
}

func (s settings) has(k keyword) bool {
	return slices.ContainsFunc(s, func(one setting) bool { return k.matches(one.key) })
}

// take removes a key and returns its last value.
func (s *settings) take(k keyword) (value string, found bool) {
	*s = slices.DeleteFunc(*s, func(one setting) bool {
		if k.matches(one.key) {
			value, found = one.value, true
		}
		return k.matches(one.key)
	})
	return value, found
}

// changes spells out the keys that are among known. The cluster judges the rest, and the values.
// A repeated key has its last value, except that those among lists add up.
func (s settings) changes(known []string, lists ...string) map[string]api.Value {
	set := make(map[string]api.Value, len(s))
	for _, one := range s {
		typed := strings.TrimRight(one.key, "+-")
		key, _ := complete(known, typed)
		signed := key + one.key[len(typed):]
		if earlier := set[signed]; earlier != "" && slices.Contains(lists, key) {
			one.value = string(earlier) + "," + one.value
		}
		set[signed] = api.Value(one.value)
	}
	return set
}

// knownChanges is changes where there must be at least one, and known lists every key.
func (s settings) knownChanges(known []string) (map[string]api.Value, error) {
	if len(s) == 0 {
		return nil, cli.Failf("No changes specified")
	}
	for _, one := range s {
		if _, ok := complete(known, strings.TrimRight(one.key, "+-")); !ok {
			return nil, cli.Failf("Update of this parameter is not supported: %s=%s\nRequest aborted", one.key, one.value)
		}
	}
	return s.changes(known), nil
}

// complete returns the word that typed spells, or the only one that it starts. Failing that, it
// returns typed and false.
func complete(words []string, typed string) (string, bool) {
	var started []string
	for _, word := range words {
		if strings.EqualFold(word, typed) {
			return word, true
		}
		if (keyword{word, 1}).matches(typed) {
			started = append(started, word)
		}
	}
	if len(started) != 1 {
		return typed, false
	}
	return started[0], true
}

// inUnixTime reads times here, because they are meant in the user's time zone.
func inUnixTime(set map[string]api.Value, now time.Time, keys ...string) error {
	for _, key := range keys {
		if text := set[key]; text != "" {
			moment, err := timespec.ParseMoment(string(text), now)
			if err != nil {
				return cli.Failf("Invalid time specification: %s=%s", key, text)
			}
			set[key] = api.Value(strconv.FormatInt(moment.Unix(), 10))
		}
	}
	return nil
}

// keyword is a word that may be typed in any letter case and cut short.
type keyword struct {
	name string
	// shortest is the fewest letters that Slurm takes.
	shortest int
}

func (k keyword) matches(typed string) bool {
	return len(typed) >= k.shortest && len(typed) <= len(k.name) && strings.EqualFold(typed, k.name[:len(typed)])
}
