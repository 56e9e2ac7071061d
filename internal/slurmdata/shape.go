package slurmdata

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/document"
)

// Schema is a piece of an OpenAPI 3.0 document.
type Schema = map[string]any

// Out is a document that is being written in one version.
type Out struct {
	*document.Writer
	Version Version
}

// kind is a type of value. read, where there is one, turns a posted value into the text of a sacctmgr setting.
type kind[T any] struct {
	write  func(*Out, T)
	schema func(Version) Schema
	read   Reader
}

// field is one value of a record. Dots in its path stand for nested objects.
type field[R any] struct {
	Span
	path   string
	write  func(*Out, R)
	schema func(Version) Schema
	read   Reader
	// setting is the key under which a posted value is passed on. Without one, it is only shown.
	setting string
}

// fields is one row of a table: usually a single field.
type fields[R any] []field[R]

// of makes a field. Several paths, separated by spaces, show the same value.
func of[R, T any](paths string, k kind[T], get func(R) T) (row fields[R]) {
	for path := range strings.FieldsSeq(paths) {
		row = append(row, field[R]{path: path, schema: k.schema, read: k.read, write: func(o *Out, r R) { k.write(o, get(r)) }})
	}
	return row
}

// fixed makes fields that are the same in every record.
func fixed[R, T any](paths string, k kind[T], value T) fields[R] {
	return of(paths, k, func(R) T { return value })
}

// blank makes fields for what Sluice does not have.
func blank[R, T any](paths string, k kind[T]) fields[R] { return fixed[R](paths, k, *new(T)) }

func (row fields[R]) each(change func(*field[R])) fields[R] {
	for i := range row {
		change(&row[i])
	}
	return row
}

func (row fields[R]) since(v Version) fields[R] { return row.each(func(f *field[R]) { f.First = v }) }
func (row fields[R]) until(v Version) fields[R] { return row.each(func(f *field[R]) { f.Last = v }) }
func (row fields[R]) old() fields[R]            { return row.until(V38) }
func (row fields[R]) modern() fields[R]         { return row.since(V42) }
func (row fields[R]) sets(key string) fields[R] {
	return row.each(func(f *field[R]) { f.setting = key })
}

// formerly gives a field the path that it had in the old versions.
func (row fields[R]) formerly(path string) fields[R] {
	before := slices.Clone(row).old().each(func(f *field[R]) { f.path = path })
	return append(before, row.modern()...)
}

// branch is a key of an object in one version: a field, or an object of further keys.
type branch[R any] struct {
	name     string
	field    *field[R]
	branches []*branch[R]
}

func (b *branch[R]) find(name string) *branch[R] {
	if i := slices.IndexFunc(b.branches, func(child *branch[R]) bool { return child.name == name }); i >= 0 {
		return b.branches[i]
	}
	return nil
}

func (b *branch[R]) add(f *field[R]) {
	for name := range strings.SplitSeq(f.path, ".") {
		child := b.find(name)
		if child == nil {
			child = &branch[R]{name: name}
			b.branches = append(b.branches, child)
		}
		b = child
	}
	if b.field != nil || b.branches != nil {
		panic("two fields have the path " + f.path)
	}
	b.field = f
}

func (b *branch[R]) write(o *Out, record R) {
	o.Object()
	for _, child := range b.branches {
		if o.Key(child.name); child.field != nil {
			child.field.write(o, record)
		} else {
			child.write(o, record)
		}
	}
	o.End()
}

func (b *branch[R]) schema(v Version) Schema {
	if b.field != nil {
		return b.field.schema(v)
	}
	properties := Schema{}
	for _, child := range b.branches {
		properties[child.name] = child.schema(v)
	}
	return Schema{"type": "object", "properties": properties}
}

// shape is a table, laid out for each version.
type shape[R any] [V44 + 1]branch[R]

func newShape[R any](table ...fields[R]) *shape[R] {
	s, all := new(shape[R]), slices.Concat(table...)
	for _, v := range Versions() {
		for i := range all {
			if all[i].Has(v) {
				s[v].add(&all[i])
			}
		}
	}
	return s
}

func (s *shape[R]) kind() kind[R] {
	return kind[R]{write: func(o *Out, r R) { s[o.Version].write(o, r) }, schema: func(v Version) Schema { return s[v].schema(v) }}
}

// object makes the kind that a table describes.
func object[R any](table ...fields[R]) kind[R] { return newShape(table...).kind() }
