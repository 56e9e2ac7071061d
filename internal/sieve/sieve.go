// Package sieve copies some fields of a value in MessagePack, which is several times quicker than
// decoding it and encoding it again.
package sieve

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tinylib/msgp/msgp"
)

// Sieve is the fields of a struct to keep. The zero value keeps none.
type Sieve struct {
	fields []field
	// marks has the mark of each field's key, so that most other keys need no search.
	marks uint64
}

type field struct {
	key   string
	whole bool
	parts Sieve
}

// For returns the sieve for some fields of T. A path is their JSON names, as in "spec.name".
func For[T any](paths ...string) (*Sieve, error) {
	var s Sieve
	for _, path := range paths {
		if !s.add(reflect.TypeFor[T](), path) {
			return nil, fmt.Errorf("unknown field %.64q", path)
		}
	}
	return &s, nil
}

func (s *Sieve) add(of reflect.Type, path string) (known bool) {
	key, below, nested := strings.Cut(path, ".")
	member := memberOf(of, key)
	if member == nil {
		return false
	}
	i := slices.IndexFunc(s.fields, func(f field) bool { return f.key == key })
	if i < 0 {
		i, s.fields = len(s.fields), append(s.fields, field{key: key})
	}
	s.marks |= mark(key)
	f := &s.fields[i]
	f.whole = f.whole || !nested
	return !nested || f.parts.add(member, below)
}

// memberOf finds nothing behind a pointer, whose encoding need not be a map.
func memberOf(of reflect.Type, key string) reflect.Type {
	if of.Kind() != reflect.Struct {
		return nil
	}
	for member := range of.Fields() {
		if name, _, _ := strings.Cut(member.Tag.Get("json"), ","); name == key && key != "" {
			return member.Type
		}
	}
	return nil
}

// Within returns the sieve for a struct of which only the field with this key is kept, as s would keep it.
func (s *Sieve) Within(key string) *Sieve { return &Sieve{[]field{{key: key, parts: *s}}, mark(key)} }

// Append adds to dst what the sieve keeps of an encoded value.
func (s *Sieve) Append(dst, encoded []byte) ([]byte, error) {
	dst, _, err := s.sift(dst, encoded, true)
	return dst, err
}

// sift returns what follows the map, except that the outermost is read only until nothing more is wanted of it.
func (s *Sieve) sift(out, encoded []byte, outermost bool) (_, rest []byte, err error) {
	const map16 = 0xde
	entries, rest, err := msgp.ReadMapHeaderBytes(encoded)
	header, kept := len(out), 0
	out = append(out, map16, 0, 0)
	for ; err == nil && entries > 0 && (!outermost || kept < len(s.fields)); entries-- {
		entry := rest
		var key []byte
		if size := shortString(entry); size > 0 {
			key, rest = entry[1:size], entry[size:]
		} else if key, rest, err = msgp.ReadStringZC(entry); err != nil {
			break
		}
		switch f := s.find(key); {
		case f == nil:
			rest, err = msgp.Skip(rest)
		case f.whole:
			rest, err = msgp.Skip(rest)
			out, kept = append(out, entry[:len(entry)-len(rest)]...), kept+1
		default:
			out, rest, err = f.parts.sift(append(out, entry[:len(entry)-len(rest)]...), rest, false)
			kept++
		}
	}
	binary.BigEndian.PutUint16(out[header+1:], uint16(kept))
	return out, rest, err
}

// shortString is the size of the string of up to 31 bytes that encoded starts with, or else 0.
func shortString(encoded []byte) int {
	const fixstr, lengthBits = 0xa0, 0x1f
	if len(encoded) == 0 || encoded[0]&^lengthBits != fixstr || int(encoded[0]&lengthBits) >= len(encoded) {
		return 0
	}
	return 1 + int(encoded[0]&lengthBits)
}

// mark is one bit of 64, which few keys share.
func mark[K string | []byte](key K) uint64 {
	if len(key) == 0 {
		return 0
	}
	return 1 << ((uint(key[0]) + 13*uint(len(key))) % 64)
}

func (s *Sieve) find(key []byte) *field {
	if s.marks&mark(key) == 0 {
		return nil
	}
	for i := range s.fields {
		if s.fields[i].key == string(key) {
			return &s.fields[i]
		}
	}
	return nil
}
