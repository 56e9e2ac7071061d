package slurmconf

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// verdict is a class and its reason. For an honoured key, the reason says what the key does.
type verdict struct {
	class  Class
	reason string
}

// key is a row of a key table. The options in a key's value are keys too.
type key struct {
	name string
	verdict
	// alias is an older name.
	alias string
	// read checks a value and stores it. Without it, any text will do.
	read reader
	// def is the value in force when the file gives none.
	def string
	// idle lists the values, beside def, that ask for nothing.
	idle []string
	// options are the words that the value is made of. Each has a verdict of its own.
	options *table
	// rival is a key that wins if both are given.
	rival string
	// show spells a value for "scontrol show config".
	show func(value string) string
	// unlisted keeps the key out of "scontrol show config", because it is secret or retired.
	unlisted bool
	// repeats allows the key more than once.
	repeats bool
}

// target holds whatever the keys of a line fill in.
type target struct {
	cfg *api.Config
	// wholeNodes is SelectType=select/linear, which overrules SelectTypeParameters.
	wholeNodes  bool
	node        nodeDraft
	nodeSet     api.NodeSet
	partition   *api.Partition
	gres        gresDraft
	confinement *confinementDraft
	private     api.PrivateDirs
	topology    *topologyDraft
}

type reader func(into *target, value string) error

// to makes a reader that parses a value and stores it.
func to[V any](parse func(string) (V, error), store func(*target, V)) reader {
	return func(into *target, text string) error {
		value, err := parse(text)
		if err == nil {
			store(into, value)
		}
		return err
	}
}

// valid makes a reader that only checks a value.
func valid[V any](parse func(string) (V, error)) reader { return to(parse, func(*target, V) {}) }

// bare makes a reader for an option that has no value.
func bare(store func(*target)) reader {
	return to(nothing, func(into *target, _ struct{}) { store(into) })
}

func honoured(name, does string, read reader) key {
	return key{name: name, verdict: verdict{ClassHonoured, does}, read: read}
}

// notNeeded and unsupported give keys a common verdict.
func notNeeded(reason string, keys ...[]key) []key {
	return judged(verdict{ClassNotNeeded, reason}, keys)
}

func unsupported(reason string, keys ...[]key) []key {
	return judged(verdict{ClassUnsupported, reason}, keys)
}

func judged(v verdict, groups [][]key) []key {
	keys := slices.Concat(groups...)
	for i := range keys {
		keys[i].verdict = v
	}
	return keys
}

// named makes a key like model for each "Name" or "Name=default" in a list separated by spaces.
func named(model key, names string) []key {
	var keys []key
	for name := range strings.FieldsSeq(names) {
		model.name, model.def, _ = strings.Cut(name, "=")
		keys = append(keys, model)
	}
	return keys
}

func texts(names string) []key    { return named(key{}, names) }
func unlisted(names string) []key { return named(key{unlisted: true}, names) }
func numbers(names string) []key  { return named(key{read: valid(limit)}, names) }
func switches(names string) []key { return named(key{read: valid(yesNo), show: showYesNo}, names) }

func measures(unit, names string) []key {
	return named(key{read: valid(limit), show: showUnit(unit)}, names)
}

func (k key) byDefault(value string) key           { k.def = value; return k }
func (k key) formerly(alias string) key            { k.alias = alias; return k }
func (k key) yieldsTo(rival string) key            { k.rival = rival; return k }
func (k key) shownBy(show func(string) string) key { k.show = show; return k }
func (k key) in(unit string) key                   { return k.shownBy(showUnit(unit)) }
func (k key) retired() key                         { k.unlisted = true; return k }

// anyOptions makes an unknown option no error, as for plugins of a site's own.
func (k key) anyOptions() key { k.options.open = true; return k }

// oneOf makes a key whose value is one of the options.
func oneOf(name string, options ...[]key) key {
	return key{name: name, options: newTable(name, options...)}
}

// listOf makes a key whose value is some of the options, separated by commas.
func listOf(name string, options ...[]key) key {
	k := oneOf(name, options...)
	k.options.list = true
	return k
}

// openListOf is listOf for the keys in which Slurm skips an unknown option. Real files collect
// such options over the years, so here too they are no error.
func openListOf(name string, options ...[]key) key {
	return listOf(name, options...).anyOptions()
}

// asksNothing reports whether value leaves the key's feature off.
func (k *key) asksNothing(value string) bool {
	same := func(other string) bool { return strings.EqualFold(value, other) }
	return value == "" || same(k.def) || slices.ContainsFunc(k.idle, same) || isOff(value) && isOff(k.def)
}

func isOff(value string) bool {
	value = strings.ToLower(value)
	return slices.Contains([]string{"", "0", "no", "off", "false", "none", "(null)"}, value) ||
		strings.HasSuffix(value, "/none")
}

// table is the keys of one kind of line, or the options of one key.
type table struct {
	// section names the kind of line, or the key.
	section string
	keys    []key
	byName  map[string]*key
	// list allows several options. With open, unknown ones are no error.
	list, open bool
}

func newTable(section string, groups ...[]key) *table {
	t := &table{section: section, keys: slices.Concat(groups...), byName: map[string]*key{}}
	for i := range t.keys {
		k := &t.keys[i]
		t.byName[strings.ToLower(k.name)] = k
		if k.alias != "" {
			t.byName[strings.ToLower(k.alias)] = k
		}
	}
	return t
}

func (t *table) find(name string) *key { return t.byName[strings.ToLower(name)] }

func (t *table) names() []string {
	names := make([]string, len(t.keys))
	for i := range t.keys {
		names[i] = t.keys[i].name
	}
	return names
}
