package slurmdata

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/document"
	"github.com/sluice-hpc/sluice/internal/version"
)

// Part is a key at the top of an answer, with the kind of its value.
type Part[T any] struct {
	Span
	name, oldName string
	kind          func() kind[T]
	// optional leaves the key out of an answer that has no value for it. Otherwise it is there, empty.
	optional bool
}

// AnyPart is a Part of any kind.
type AnyPart interface {
	Has(Version) bool
	Name(Version) string
	Schema(Version) Schema
	// Empty is what stands for the part in an answer without it.
	Empty() Value
}

// Value is a part with its value.
type Value struct {
	part  AnyPart
	write func(*Out)
}

// Name is the key in a version.
func (p *Part[T]) Name(v Version) string { return pick(v.Old() && p.oldName != "", p.oldName, p.name) }

// Schema describes the value.
func (p *Part[T]) Schema(v Version) Schema { return p.kind().schema(v) }

// Is gives the part a value.
func (p *Part[T]) Is(value T) Value { return Value{p, func(o *Out) { p.kind().write(o, value) }} }

// Empty implements AnyPart.
func (p *Part[T]) Empty() Value { return pick(p.optional, Value{}, p.Is(*new(T))) }

// Answer is a whole document.
type Answer struct {
	Meta
	Values []Value
	// Parts are those that the answer has even if Values lacks them.
	Parts    []AnyPart
	Problems []Problem
	Warnings []string
}

// Meta says who answers, and whom.
type Meta struct {
	Version Version
	// Database marks an answer from accounting.
	Database bool
	Cluster  string
	// Source is where the client is, and Command the command line that asked.
	Source, User string
	Command      []string
}

// Write writes the answer. After an error, only a part of it may have reached out.
func (a *Answer) Write(out io.Writer, format document.Format) error {
	o, values := &Out{document.NewWriter(out, format), a.Version}, slices.Clone(a.Values)
	for _, part := range a.Parts {
		if !slices.ContainsFunc(values, func(v Value) bool { return v.part != nil && v.part.Name(a.Version) == part.Name(a.Version) }) {
			values = append(values, part.Empty())
		}
	}
	values = append(values, metaPart.Is(&a.Meta), errorsPart.Is(a.Problems))
	if !a.Version.Old() || len(a.Warnings) > 0 {
		values = append(values, warningsPart.Is(a.Warnings))
	}
	o.Object()
	for _, value := range values {
		if value.part != nil && value.part.Has(a.Version) {
			o.Key(value.part.Name(a.Version))
			value.write(o)
		}
	}
	o.End()
	return o.Close()
}

// Envelope lists the parts of every answer.
func Envelope() []AnyPart { return []AnyPart{metaPart, errorsPart, warningsPart} }

var (
	metaPart     = &Part[*Meta]{name: "meta", kind: sync.OnceValue(metaKind)}
	errorsPart   = &Part[[]Problem]{name: "errors", kind: sync.OnceValue(problemsKind)}
	warningsPart = &Part[[]string]{name: "warnings", kind: func() kind[[]string] {
		return list(object(of("description", text(), same[string]), fixed[string]("source", text(), "sluice")))
	}}
)

func same[T any](value T) T { return value }

func metaKind() kind[*Meta] {
	table := []fields[*Meta]{
		of("plugin.type", text(), func(m *Meta) string { return "openapi/" + pick(m.Database, "db", "") + m.Version.String() }).old(),
		of("plugin.name", text(), func(m *Meta) string { return "Slurm OpenAPI " + pick(m.Database, "DB ", "") + m.Version.String() }).old(),
		of("plugin.type", text(), func(m *Meta) string { return pick(m.Database, "openapi/slurmdbd", "openapi/slurmctld") }).modern(),
		of("plugin.name", text(), func(m *Meta) string { return pick(m.Database, "Slurm OpenAPI slurmdbd", "Slurm OpenAPI slurmctld") }).modern(),
		of("plugin.data_parser", text(), func(m *Meta) string { return "data_parser/" + m.Version.String() }).modern(),
		fixed[*Meta]("plugin.accounting_storage", text(), "accounting_storage/slurmdbd").modern(),
		of("client.source", text(), func(m *Meta) string { return m.Source }).modern(),
		of("client.user", text(), func(m *Meta) string { return m.User }).modern(),
		blank[*Meta]("client.group", text()).modern(),
		of("command", words(), func(m *Meta) []string { return m.Command }).modern(),
		fixed[*Meta]("slurm.release", text(), version.Slurm).formerly("Slurm.release"),
		of("slurm.cluster", text(), func(m *Meta) string { return m.Cluster }).modern(),
	}
	for i, digits := range strings.Split(version.Slurm, ".") {
		number, _ := strconv.Atoi(digits) // It is a constant.
		name := [...]string{"major", "minor", "micro"}[i]
		table = append(table, fixed[*Meta]("slurm.version."+name, byAge(count(), via(text(), strconv.Itoa)), number).formerly("Slurm.version."+name))
	}
	return object(table...)
}

// problemsKind has the number under each of the names that the old versions use for it.
func problemsKind() kind[[]Problem] {
	number := func(p Problem) int { return p.Number }
	return list(object(
		of("description", text(), func(p Problem) string { return cmp.Or(p.Description, p.Text) }),
		of("error_number", count(), number),
		of("error_code errno", count(), number).old(),
		of("error", text(), func(p Problem) string { return p.Text }),
		of("source", text(), func(p Problem) string { return cmp.Or(p.Source, "sluice") }),
	))
}

// Names makes a part that lists what was removed.
func Names(name, oldName string) *Part[[]string] {
	return &Part[[]string]{name: name, oldName: oldName, kind: words}
}

// Text makes a part that is one string.
func Text(name string) *Part[string] { return &Part[string]{name: name, kind: text} }

// The times at which what an answer describes last changed.
var (
	LastUpdate   = &Part[int64]{Span: Span{First: V42}, name: "last_update", kind: measure}
	LastBackfill = &Part[int64]{Span: Span{First: V42}, name: "last_backfill", kind: measure}
)
