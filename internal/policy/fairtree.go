package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Share is how an association stands among its siblings.
type Share struct {
	Association *api.Association
	// Usage is in billing-seconds, after decay.
	Usage float64
	// NormShares and EffectiveUsage are its parts of its siblings' totals, and Level is their quotient.
	NormShares, EffectiveUsage, Level float64
	// FairShare, from 0 to 1, is a user's rank among all users.
	FairShare float64

	children []*Share
}

// FairTree ranks all users as of a time, by Slurm's Fair Tree algorithm: if one account has had less
// of its share than a sibling, all of its users come before all of the sibling's.
func (l *Ledger) FairTree(now int64) map[api.AssociationKey]*Share {
	t := tree{Ledger: l, now: now, shares: map[api.AssociationKey]*Share{}}
	root := l.book.Association(api.AssociationKey{Account: api.RootAccount})
	if root == nil {
		return t.shares
	}
	top := t.add(root)
	top.EffectiveUsage = 1
	t.grow(top, root, 0)
	t.weigh(top)
	t.left = t.users
	t.rank(top.children, false)
	return t.shares
}

// Rank fixes the fair shares that priorities go by until it is next called.
func (l *Ledger) Rank(now int64) {
	for key, share := range l.FairTree(now) {
		if key.User != "" {
			l.keptHolder(HolderID{AssociationKey: key}).FairShare = share.FairShare
		}
	}
}

type tree struct {
	*Ledger
	now    int64
	shares map[api.AssociationKey]*Share
	// left counts the users still to be ranked, and last is the rank that the latest one got.
	users, left, last int
}

func (t *tree) add(a *api.Association) *Share {
	share := &Share{Association: a, Usage: t.Holder(HolderID{AssociationKey: a.Key}).Used(tres.Billing, t.now)}
	t.shares[a.Key] = share
	return share
}

// grow hangs an account's children on a share. Those of an account that counts as its parent go there too.
func (t *tree) grow(on *Share, account *api.Association, depth int) {
	for _, child := range t.book.Children(account.Key.Account) {
		if t.shares[child.Key] != nil || depth > MaxDepth {
			continue
		}
		switch share := t.add(child); {
		case child.Key.User != "":
			on.children = append(on.children, share)
			t.users++
		case child.Shares == api.ParentShares:
			t.grow(on, child, depth+1)
		default:
			on.children = append(on.children, share)
			t.grow(share, child, depth+1)
		}
	}
}

func (t *tree) weigh(parent *Share) {
	var shares int64
	for _, child := range parent.children {
		shares += max(child.Association.Shares, 0)
	}
	for _, child := range parent.children {
		child.NormShares = ratio(child.Association.Shares, shares)
		if parent.Usage > 0 {
			child.EffectiveUsage = min(child.Usage/parent.Usage, 1)
		}
		switch {
		case child.Association.Shares == api.ParentShares:
			child.NormShares, child.Level = parent.NormShares, math.Inf(1)
		case child.NormShares > 0:
			child.Level = child.NormShares / child.EffectiveUsage
		}
		t.weigh(child)
	}
}

// rank walks siblings from the best down. Users who tie share a rank, a user who ties with an account
// shares that of its best user, and accounts that tie are ranked as one.
func (t *tree) rank(siblings []*Share, tied bool) {
	isUser := func(s *Share) bool { return s.Association.Key.User != "" }
	siblings = slices.SortedStableFunc(slices.Values(siblings), func(a, b *Share) int { return cmp.Compare(b.Level, a.Level) })
	for len(siblings) > 0 {
		var merged []*Share
		for level := siblings[0].Level; len(siblings) > 0 && siblings[0].Level == level; siblings = siblings[1:] {
			if share := siblings[0]; isUser(share) {
				if !tied {
					t.last = t.left
				}
				share.FairShare, tied = float64(t.last)/float64(t.users), true
				t.left--
			} else {
				merged = append(merged, share.children...)
			}
		}
		t.rank(merged, tied)
		tied = false
	}
}
