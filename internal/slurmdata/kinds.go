package slurmdata

import (
	"iter"
	"strings"

	"github.com/sluice-hpc/sluice/internal/document"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Typed is the schema of a plain type, such as "string".
func Typed(name string) Schema { return Schema{"type": name} }

// ArrayOf is the schema of a list.
func ArrayOf(item Schema) Schema { return Schema{"type": "array", "items": item} }

func plain[T any](name string, write func(*document.Writer, T), read Reader) kind[T] {
	return kind[T]{func(o *Out, value T) { write(o.Writer, value) }, func(Version) Schema { return Typed(name) }, read}
}

func text() kind[string]     { return plain("string", (*document.Writer).String, ReadText) }
func integer() kind[int64]   { return plain("integer", (*document.Writer).Int, ReadNumber) }
func decimal() kind[float64] { return plain("number", (*document.Writer).Float, ReadNumber) }
func boolean() kind[bool]    { return plain("boolean", (*document.Writer).Bool, ReadBool) }
func count() kind[int]       { return via(integer(), func(n int) int64 { return int64(n) }) }

// via presents a value as another kind's.
func via[T, U any](k kind[U], convert func(T) U) kind[T] {
	return kind[T]{func(o *Out, value T) { k.write(o, convert(value)) }, k.schema, k.read}
}

// byAge spells a value in one way in the old versions, and in another in the new.
func byAge[T any](old, modern kind[T]) kind[T] {
	return kind[T]{
		write: func(o *Out, value T) {
			if o.Version.Old() {
				old.write(o, value)
			} else {
				modern.write(o, value)
			}
		},
		schema: func(v Version) Schema { return pick(v.Old(), old, modern).schema(v) },
		read:   modern.read,
	}
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// bit is a boolean that the old versions write as 1 or 0.
func bit() kind[bool] {
	return byAge(via(count(), func(b bool) int { return pick(b, 1, 0) }), boolean())
}

// nullable writes null in place of the values that are missing.
func nullable[T any](k kind[T], missing func(T) bool) kind[T] {
	return kind[T]{
		write: func(o *Out, value T) {
			if missing(value) {
				o.Null()
			} else {
				k.write(o, value)
			}
		},
		schema: func(v Version) Schema {
			schema := k.schema(v)
			schema["nullable"] = true
			return schema
		},
		read: k.read,
	}
}

// label is text that the old versions make null when it is empty.
func label() kind[string] {
	return byAge(nullable(text(), func(s string) bool { return s == "" }), text())
}

func list[T any](item kind[T]) kind[[]T] {
	return kind[[]T]{
		write: func(o *Out, items []T) {
			o.Array()
			for i := range items {
				item.write(o, items[i])
			}
			o.End()
		},
		schema: func(v Version) Schema { return ArrayOf(item.schema(v)) },
		read:   ReadList,
	}
}

// stream is a list that is fetched while it is written.
func stream[T any](item kind[T]) kind[iter.Seq2[T, error]] {
	return kind[iter.Seq2[T, error]]{schema: list(item).schema, write: func(o *Out, items iter.Seq2[T, error]) {
		o.Array()
		if items != nil {
			for value, err := range items {
				if o.Fail(err); o.Err() != nil {
					break
				}
				item.write(o, value)
			}
		}
		o.End()
	}}
}

func words() kind[[]string] { return list(text()) }

// joined is a list in one string, and csv one that the new versions make an array.
func joined() kind[[]string] {
	return via(text(), func(items []string) string { return strings.Join(items, ",") })
}
func csv() kind[[]string] { return byAge(joined(), words()) }

// word is one of a fixed set, which the new versions put in an array.
func word() kind[string] {
	return byAge(text(), via(words(), func(s string) []string { return []string{s} }))
}

// flags lists the names whose conditions hold.
func flags(pairs ...flag) (names []string) {
	for _, f := range pairs {
		if f.set {
			names = append(names, f.name)
		}
	}
	return names
}

type flag struct {
	name string
	set  bool
}

// maybe is a number that can be missing or infinite.
type maybe[N int64 | float64] struct {
	number        N
	set, infinite bool
}

type (
	amount = maybe[int64]
	ratio  = maybe[float64]
)

type whole interface {
	~int | ~int64 | ~uint32 | ~uint64
}

// given is a number that is there, unless it is api.Unlimited.
func given[N whole](n N) amount {
	if int64(n) == api.Unlimited {
		return amount{infinite: true}
	}
	return amount{number: int64(n), set: true}
}

// nonZero is given for a number of which 0 means none.
func nonZero[N whole](n N) amount { return pick(n == 0, amount{}, given(n)) }

func pointed[N whole](n *N) amount {
	if n == nil {
		return amount{}
	}
	return given(*n)
}

// optionalOf is null or -1 in the old versions, and an object in the new.
func optionalOf[N int64 | float64](k kind[N]) kind[maybe[N]] {
	old := nullable(via(k, func(m maybe[N]) N { return pick(m.infinite, -1, m.number) }), func(m maybe[N]) bool { return !m.set && !m.infinite })
	return byAge(old, kind[maybe[N]]{
		write: func(o *Out, m maybe[N]) {
			o.Object()
			o.Key("set").Bool(m.set)
			o.Key("infinite").Bool(m.infinite)
			o.Key("number")
			k.write(o, m.number)
			o.End()
		},
		schema: func(v Version) Schema {
			return Schema{"type": "object", "properties": Schema{"set": Typed("boolean"), "infinite": Typed("boolean"), "number": k.schema(v)}}
		},
		read: ReadNumber,
	})
}

func optional() kind[amount] { return optionalOf(integer()) }
func fraction() kind[ratio]  { return optionalOf(decimal()) }

// measure is an optional number that is always there, as times are.
func measure() kind[int64] { return via(optional(), given[int64]) }

// limit is an optional number that is null in the old versions, and infinite in the new, when there is none.
func limit() kind[amount] {
	return byAge(optional(), via(optional(), func(a amount) amount { return amount{a.number, a.set, !a.set} }))
}

// nothing is an object with no keys.
func nothing() kind[struct{}] { return object[struct{}]() }
