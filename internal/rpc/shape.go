package rpc

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// One byte of a request can stand for a struct of hundreds, so a request's size alone does not
// bound the memory that decoding it takes.
const (
	maxDepth   = 16
	maxObjects = api.MaxJobsPerRequest // in one list, or entries in one map
	maxScalars = 1_000_000             // in one list
	// maxDecodedBytes is for the items of all lists and maps together, since they nest.
	maxDecodedBytes = 16 * api.MaxMessageBytes
)

// kind is a sort of value, named as a refusal names it.
type kind string

const (
	kindObject  kind = "an object"
	kindList    kind = "a list"
	kindString  kind = "a string"
	kindValue   kind = "a string or a whole number"
	kindInteger kind = "a whole number"
	kindNumber  kind = "a number"
	kindBool    kind = "true or false"
)

// shape is what a Go type looks like in a message. Requests are checked against it before they are
// decoded, because the decoders skip or guess at unknown fields and believe any length.
type shape struct {
	kind     kind
	fields   map[string]*shape // of a struct
	element  *shape            // of a list or a map
	maxItems int
	// bytes is the size of a decoded value, without what it refers to.
	bytes int
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	built := buildShape(t, map[reflect.Type]*shape{})
	shapes.Store(t, built)
	return built
}

func buildShape(t reflect.Type, seen map[reflect.Type]*shape) *shape {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if known := seen[t]; known != nil {
		return known
	}
	s := &shape{kind: kindOf(t), maxItems: maxObjects, bytes: int(t.Size())}
	seen[t] = s
	switch {
	case t.Kind() == reflect.Struct:
		s.fields = map[string]*shape{}
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				s.fields[name] = buildShape(field.Type, seen)
			}
		}
	case s.kind == kindObject, s.kind == kindList:
		s.element = buildShape(t.Elem(), seen)
		if s.kind == kindList && s.element.kind != kindObject {
			s.maxItems = maxScalars
		}
	}
	return s
}

func kindOf(t reflect.Type) kind {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return kindObject
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return kindString
		}
		return kindList
	case reflect.String:
		if t == reflect.TypeFor[api.Value]() {
			return kindValue
		}
		return kindString
	case reflect.Bool:
		return kindBool
	case reflect.Float32, reflect.Float64:
		return kindNumber
	default:
		return kindInteger
	}
}

// check says whether a value of the kind found, at the given depth, fits.
func (s *shape) check(found kind, depth int) *flaw {
	switch {
	case depth > maxDepth:
		return &flaw{code: api.CodeTooLarge, text: fmt.Sprintf("nested more than %d deep", maxDepth)}
	case found == s.kind,
		found == kindString && s.kind == kindValue,
		found == kindInteger && (s.kind == kindValue || s.kind == kindNumber):
		return nil
	}
	return badRequest("expected %s", s.kind)
}

func (s *shape) checkLength(items int) *flaw {
	if items > s.maxItems {
		return &flaw{code: api.CodeTooLarge, text: fmt.Sprintf("more than %d items", s.maxItems)}
	}
	return nil
}

// spend takes the memory for more items from the room that a request has left.
func (s *shape) spend(items int, room *int) *flaw {
	if s.element == nil {
		return nil
	}
	if *room -= items * s.element.bytes; *room < 0 {
		return &flaw{code: api.CodeTooLarge, text: "the request has too many items in all"}
	}
	return nil
}

// member is the shape of an object's value under key.
func (s *shape) member(key []byte) (*shape, *flaw) {
	if s.element != nil {
		return s.element, nil
	}
	if field := s.fields[string(key)]; field != nil {
		return field, nil
	}
	return nil, badRequest("unknown field %.64q", string(key))
}

// flaw is what is wrong with a request, and where. The path is built on the way out, so that a
// good request pays nothing for it.
type flaw struct {
	code api.Code
	path string
	text string
}

func badRequest(format string, args ...any) *flaw {
	return &flaw{code: api.CodeBadRequest, text: fmt.Sprintf(format, args...)}
}

func (f *flaw) under(key []byte) *flaw {
	f.path = fmt.Sprintf(".%.64s%s", key, f.path)
	return f
}

func (f *flaw) at(index int) *flaw {
	f.path = fmt.Sprintf("[%d]%s", index, f.path)
	return f
}

func (f *flaw) refusal() *api.Error {
	if f.path == "" {
		return api.Errorf(f.code, "Invalid request: %s", f.text)
	}
	return api.Errorf(f.code, "Invalid request: %s: %s", f.path[1:], f.text)
}
