package cluster

import (
	"math"
	"slices"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Bounds is what keeps one job from resources that are free: reservations, and the CPUs that jobs
// suspended by preemption will want back. The nil value keeps it from nothing.
type Bounds struct {
	own    *reserve.Reservation
	others []*reserve.Reservation
	// owed is CPUs, by node.
	owed map[int]int
}

// Holdings says what is held now, by all jobs or by a reservation's. The State is one, and a round of
// decisions lays its own over that.
type Holdings interface {
	HeldIn(reservation string, node int) placement.Held
	LicensesIn(reservation, name string) int
	LicensesFree(name string) int
}

// Bounds are those of a job that would start at a moment, with a time limit in minutes.
func (s *State) Bounds(job *Job, partition string, now int64, minutes int) *Bounds {
	if len(s.reservations) == 0 && s.displaced.Len() == 0 {
		return nil
	}
	b := &Bounds{own: s.Reservation(job.Spec.Reservation), owed: s.owedTo(job, partition)}
	run := reserve.Period{Start: now, End: math.MaxInt64}
	if minutes != api.Unlimited {
		run.End = now + int64(minutes)*60
	}
	if b.own != nil && s.Config().ReservationOverRun != api.Unlimited {
		own, _ := reserve.Next(&b.own.Reservation, now)
		run.End = min(run.End, own.End+int64(s.Config().ReservationOverRun)*60)
	}
	for _, r := range s.reservations {
		if r != b.own && reserve.During(&r.Reservation, run) && (b.own == nil || !r.Yields(&b.own.Reservation)) {
			b.others = append(b.others, r)
		}
	}
	return b
}

// Cut is what the job may have of what is free on a node. With nil for held, no job holds anything.
func (b *Bounds) Cut(node int, free placement.Free, held Holdings) placement.Free {
	if b == nil {
		return free
	}
	used := func(r *reserve.Reservation) placement.Held {
		if held == nil || r.Whole() || !r.Covers(node) {
			return placement.Held{}
		}
		return held.HeldIn(r.Name, node)
	}
	for _, r := range b.others {
		free = r.Outside(node, free, used(r))
	}
	if b.own != nil {
		free = b.own.Inside(node, free, used(b.own))
	}
	if held != nil {
		free.CPUs -= b.owed[node]
	}
	return free
}

// Licensed reports whether the job can have all of its licences.
func (b *Bounds) Licensed(job *Job, held Holdings) bool {
	return !slices.ContainsFunc(job.Spec.Licenses, func(wanted api.License) bool { return b.Licenses(wanted.Name, held) < wanted.Count })
}

// Licenses is how many of a licence the job could have.
func (b *Bounds) Licenses(name string, held Holdings) int {
	free := held.LicensesFree(name)
	if b == nil {
		return free
	}
	unused := func(r *reserve.Reservation) int { return max(r.License(name)-held.LicensesIn(r.Name, name), 0) }
	if b.own != nil && b.own.License(name) > 0 {
		return min(free, unused(b.own))
	}
	for _, r := range b.others {
		if r.License(name) > 0 {
			free -= unused(r)
		}
	}
	return free
}

// Keeping returns a reservation that keeps the job from a node, for maintenance if there is such, or nil.
func (b *Bounds) Keeping(node int) (keeper *reserve.Reservation) {
	for i := 0; b != nil && i < len(b.others); i++ {
		if r := b.others[i]; r.Covers(node) && (keeper == nil || r.Has(api.Maint)) {
			keeper = r
		}
	}
	return keeper
}

// boundsKey is the same for jobs of one partition that have the same bounds.
type boundsKey struct {
	own *reserve.Reservation
	// A longer job meets all the reservations that a shorter one does, so their number says which.
	others int
	qos    string
}

func (b *Bounds) key(job *Job) boundsKey {
	if b == nil {
		return boundsKey{}
	}
	return boundsKey{b.own, len(b.others), job.Spec.QOS}
}
