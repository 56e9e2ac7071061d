package slurmconf

import (
	"fmt"
	"strings"
)

// apply stores the pairs in the target and reports on each. As in Slurm, the last value of a key
// stands. It returns the values that stood, by the key's name in the table.
func (r *report) apply(keys *table, into *target, pairs []pair) map[string]string {
	last := map[*key]int{}
	for i, p := range pairs {
		last[keys.find(p.key)] = i
	}
	given := map[string]string{}
	for i, p := range pairs {
		k := keys.find(p.key)
		if k == nil {
			r.fail(p.at, unknownKey(keys, p.key))
			continue
		}
		if last[k] != i && !k.repeats {
			r.note(p.at, keys.section, k.name, verdict{ClassNotNeeded, "Set again at " + pairs[last[k]].at.String()})
			continue
		}
		if rival, ok := last[keys.find(k.rival)]; ok && k.rival != "" && !isOff(pairs[rival].value) {
			r.note(p.at, keys.section, k.name, verdict{ClassNotNeeded, "Overruled by " + k.rival})
			continue
		}
		if p.value == "" && k.def != "" {
			p.value = k.def
		}
		outcomes, err := k.set(into, p.value)
		if err != nil {
			r.fail(p.at, err)
			continue
		}
		given[k.name] = p.value
		for _, o := range outcomes {
			r.note(p.at, keys.section, o.name, o.verdict)
		}
	}
	return given
}

// outcome is the verdict on a key with its value, or on one option in the value.
type outcome struct {
	name string
	verdict
}

func (k *key) set(into *target, value string) ([]outcome, error) {
	if k.read != nil && (value != "" || k.class == ClassHonoured) {
		if err := k.read(into, value); err != nil {
			return nil, fmt.Errorf("%s: %w", k.name, err)
		}
	}
	if k.options != nil && value != "" {
		return k.setOptions(into, value)
	}
	if k.class == "" || k.class == ClassUnsupported && k.asksNothing(value) {
		return []outcome{{k.name, verdict{ClassNotNeeded, idleValue}}}, nil
	}
	return []outcome{{k.name, k.verdict}}, nil
}

func (k *key) setOptions(into *target, value string) ([]outcome, error) {
	words := []string{value}
	if k.options.list {
		words = splitList(value)
	}
	var outcomes []outcome
	for _, word := range words {
		// A count may follow a colon, as in FORCE:4.
		name, argument := word, ""
		if i := strings.IndexAny(word, ":="); i >= 0 {
			name, argument = word[:i], word[i+1:]
		}
		option := k.options.find(name)
		switch {
		case option == nil && k.options.open:
			reason := "Slurm 24.11 has no such option" + suggestion(name, k.options.names())
			outcomes = append(outcomes, outcome{fmt.Sprintf("%s=%.40s", k.name, name), verdict{ClassUnsupported, reason}})
			continue
		case option == nil:
			return nil, fmt.Errorf("%s: %w", k.name, unknownWord(word, k.options.names()))
		case option.read != nil:
			if err := option.read(into, argument); err != nil {
				return nil, fmt.Errorf("%s: %s: %w", k.name, option.name, err)
			}
		}
		v := option.verdict
		if v.class == ClassUnsupported && argument != "" && option.asksNothing(argument) {
			v = verdict{ClassNotNeeded, idleValue}
		}
		outcomes = append(outcomes, outcome{k.name + "=" + option.name, v})
	}
	return outcomes, nil
}

// setDefaults stores what a file that is silent gets.
func (t *table) setDefaults(into *target) {
	for i := range t.keys {
		k := &t.keys[i]
		if k.options != nil {
			k.options.setDefaults(into)
		}
		if k.def == "" {
			continue
		}
		if _, err := k.set(into, k.def); err != nil {
			panic("slurmconf: a default in the key table is invalid: " + err.Error())
		}
	}
}

func unknownKey(keys *table, name string) error {
	for _, other := range slurmConfTables() {
		if !isFile(keys.section) && other.find(name) != nil {
			return fmt.Errorf("%s belongs on %s, not on %s", other.find(name).name, other.lineName(), keys.lineName())
		}
	}
	return fmt.Errorf("unknown key %.40q%s", name, suggestion(name, keys.names()))
}

func (t *table) lineName() string {
	if t.section == "" {
		return "a line of its own"
	}
	return "a " + t.section + " line"
}
