package gres

import "slices"

// Use is how much of each part of one Inventory is taken. Nil means none. A Use is never changed, so
// it may be shared.
type Use []int64

func (u Use) at(i int) int64 {
	if i < len(u) {
		return u[i]
	}
	return 0
}

// Plus adds other, or with a sign of -1 takes it away.
func (u Use) Plus(other Use, sign int) Use {
	if len(other) == 0 {
		return u
	}
	sum := make(Use, max(len(u), len(other)))
	for i := range sum {
		sum[i] = u.at(i) + int64(sign)*other.at(i)
	}
	return trimmed(sum)
}

// Max is what is taken in either.
func (u Use) Max(other Use) Use {
	switch {
	case u.covers(other):
		return u
	case other.covers(u):
		return other
	}
	most := make(Use, max(len(u), len(other)))
	for i := range most {
		most[i] = max(u.at(i), other.at(i))
	}
	return most
}

func (u Use) covers(other Use) bool {
	for i, count := range other {
		if count > u.at(i) {
			return false
		}
	}
	return true
}

// Equal reports whether both take the same.
func (u Use) Equal(other Use) bool { return slices.Equal(u, other) }

// trimmed gives equal uses equal lengths.
func trimmed(u Use) Use {
	for len(u) > 0 && u[len(u)-1] == 0 {
		u = u[:len(u)-1]
	}
	if len(u) == 0 {
		return nil
	}
	return u
}
