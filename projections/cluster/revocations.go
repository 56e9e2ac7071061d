package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func compareRevocations(a, b api.Revocation) int {
	return cmp.Or(strings.Compare(a.User, b.User), strings.Compare(a.ID, b.ID))
}

// tokensRevoked also forgets the single tokens that have ended by themselves, or that it ends with all others.
func (s *State) tokensRevoked(revoked api.Revocation) {
	s.revocations = slices.DeleteFunc(s.revocations, func(r api.Revocation) bool {
		return r.ID != "" && (r.Time < s.Now() || revoked.ID == "" && r.User == revoked.User)
	})
	if i, found := slices.BinarySearchFunc(s.revocations, revoked, compareRevocations); found {
		s.revocations[i].Time = max(s.revocations[i].Time, revoked.Time)
	} else {
		s.revocations = slices.Insert(s.revocations, i, revoked)
	}
}

// Revoked reports whether the user's token with this id has been revoked by name.
func (s *State) Revoked(user, id string) bool {
	_, found := slices.BinarySearchFunc(s.revocations, api.Revocation{User: user, ID: id}, compareRevocations)
	return found && id != ""
}

// RevokedUpTo is the time up to which all of a user's tokens have been revoked, or 0.
func (s *State) RevokedUpTo(user string) int64 {
	if i, found := slices.BinarySearchFunc(s.revocations, api.Revocation{User: user}, compareRevocations); found {
		return s.revocations[i].Time
	}
	return 0
}

// Revocations counts a user's revoked tokens that would otherwise still be good.
func (s *State) Revocations(user string) (count int) {
	i, _ := slices.BinarySearchFunc(s.revocations, api.Revocation{User: user}, compareRevocations)
	for ; i < len(s.revocations) && s.revocations[i].User == user; i++ {
		if r := s.revocations[i]; r.ID != "" && r.Time >= s.Now() {
			count++
		}
	}
	return count
}
