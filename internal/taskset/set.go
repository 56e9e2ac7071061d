// Package taskset holds sets of job array indices, and reads and writes them as Slurm does.
package taskset

import (
	"iter"

	"github.com/RoaringBitmap/roaring/v2"
)

// Set is a set of array indices. The zero value is empty. Reading changes nothing, so readers may
// share a Set that nobody writes.
type Set struct {
	bits roaring.Bitmap
}

// Of returns a set of the given indices.
func Of(indices ...uint32) *Set {
	s := &Set{}
	s.bits.AddMany(indices)
	return s
}

// Len is the number of members.
func (s *Set) Len() int { return int(s.bits.GetCardinality()) }

// Min is the lowest member, or 0 if there is none.
func (s *Set) Min() uint32 {
	if s.bits.IsEmpty() {
		return 0
	}
	return s.bits.Minimum()
}

// Max is the highest member, or 0 if there is none.
func (s *Set) Max() uint32 {
	if s.bits.IsEmpty() {
		return 0
	}
	return s.bits.Maximum()
}

// Step is the distance between members if they are evenly spaced, and otherwise 1.
func (s *Set) Step() uint32 {
	if s.Len() < 2 {
		return 1
	}
	first := s.Min()
	step := s.At(1) - first
	if step == 1 || uint64(s.Max()-first) != uint64(step)*uint64(s.Len()-1) {
		return 1
	}
	for index := range s.All() {
		if (index-first)%step != 0 {
			return 1
		}
	}
	return step
}

// Contains reports whether index is a member.
func (s *Set) Contains(index uint32) bool { return s.bits.Contains(index) }

// Add makes index a member.
func (s *Set) Add(index uint32) { s.bits.Add(index) }

// Remove takes index out, if it is in.
func (s *Set) Remove(index uint32) { s.bits.Remove(index) }

// Rank counts the members below index.
func (s *Set) Rank(index uint32) int {
	if index == 0 {
		return 0
	}
	return int(s.bits.Rank(index - 1))
}

// At returns the member with rank members below it. It panics if there is none, as a slice would.
func (s *Set) At(rank int) uint32 {
	index, err := s.bits.Select(uint32(rank))
	if err != nil {
		panic("taskset: " + err.Error())
	}
	return index
}

// Clone returns a copy that shares nothing with s.
func (s *Set) Clone() *Set { return &Set{bits: *s.bits.Clone()} }

// Intersect returns a new set of the members of both.
func (s *Set) Intersect(other *Set) *Set { return &Set{bits: *roaring.And(&s.bits, &other.bits)} }

// Without returns a new set of the members that other lacks.
func (s *Set) Without(other *Set) *Set { return &Set{bits: *roaring.AndNot(&s.bits, &other.bits)} }

// AddAll adds the members of other.
func (s *Set) AddAll(other *Set) { s.bits.Or(&other.bits) }

// RemoveAll removes the members of other.
func (s *Set) RemoveAll(other *Set) { s.bits.AndNot(&other.bits) }

// All yields the members in rising order. The set must not change meanwhile.
func (s *Set) All() iter.Seq[uint32] {
	return func(yield func(uint32) bool) { s.bits.Iterate(yield) }
}
