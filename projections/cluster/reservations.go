package cluster

import (
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Reservations are in the order in which they were made. The list is replaced, never changed, so it may be kept.
func (s *State) Reservations() []*reserve.Reservation { return s.reservations }

// NextReservationID is the lowest that has not been given out.
func (s *State) NextReservationID() uint32 { return s.lastReservationID + 1 }

// Reservation returns the one of that name, or nil.
func (s *State) Reservation(name string) *reserve.Reservation {
	return reserve.Find(s.reservations, name)
}

func (s *State) reservationRecords() (records []api.Reservation) {
	for _, r := range s.reservations {
		records = append(records, r.Reservation)
	}
	return records
}

func (s *State) reservationDefined(e *events.ReservationDefined) {
	records := s.reservationRecords()
	if i := slices.IndexFunc(records, func(r api.Reservation) bool { return r.Name == e.Reservation.Name }); i >= 0 {
		records[i] = e.Reservation
	} else {
		records = append(records, e.Reservation)
	}
	s.lastReservationID = max(s.lastReservationID, e.Reservation.ID)
	s.reserve(records, e.Reservation.Name)
}

func (s *State) dropReservation(name string) {
	s.reserve(slices.DeleteFunc(s.reservationRecords(), func(r api.Reservation) bool { return r.Name == name }), name)
}

// reserve replaces the reservations, of which one has changed.
func (s *State) reserve(records []api.Reservation, changed string) {
	s.lookUpReservations(records)
	for job := range s.Jobs() {
		if job.Spec.Reservation == changed {
			s.recheck(job)
		}
	}
}

func (s *State) lookUpReservations(records []api.Reservation) {
	s.reservations = nil
	for _, record := range records {
		s.reservations = append(s.reservations, reserve.New(s.Site, record))
	}
	s.findBoundary()
	s.changes.Reserved = true
}

// findBoundary works out when a reservation next starts or ends, and whether one is over.
func (s *State) findBoundary() {
	var next earliest
	s.reservationOver = false
	for _, r := range s.reservations {
		switch p, more := reserve.Next(&r.Reservation, s.Now()); {
		case !more:
			s.reservationOver = true
		case p.Has(s.Now()):
			next.offer(p.End)
		default:
			next.offer(p.Start)
		}
	}
	s.nextBoundary = int64(next)
}

// passBoundaries notes the starts and ends of reservations that time has reached, and drops those that
// are over once their jobs have gone.
func (s *State) passBoundaries() {
	if s.nextBoundary != 0 && s.Now() >= s.nextBoundary {
		s.findBoundary()
		s.changes.Reserved = true
	}
	if !s.reservationOver {
		return
	}
	for _, r := range s.reservations {
		if _, more := reserve.Next(&r.Reservation, s.Now()); !more && !s.ReservationInUse(r.Name) {
			s.dropReservation(r.Name)
		}
	}
}

// ReservationInUse reports whether a job holds an allocation in it.
func (s *State) ReservationInUse(name string) (inUse bool) {
	s.insiders.Scan(func(_ uint64, job *Job) bool {
		inUse = job.Active() && job.Spec.Reservation == name
		return !inUse
	})
	return inUse
}

// reservationReason is why a pending job's reservation does not let it start, or "".
func (s *State) reservationReason(job *Job, wake *earliest) string {
	if job.Spec.Reservation == "" {
		return ""
	}
	r := s.Reservation(job.Spec.Reservation)
	if r == nil {
		return "ReservationDeleted"
	}
	p, more := reserve.Next(&r.Reservation, s.Now())
	if !more || !wake.reached(p.Start, s.Now()) {
		return "Reservation"
	}
	wake.offer(p.End)
	return ""
}

// reservedUntil is when a running job's reservation ends its run, or 0.
func (s *State) reservedUntil(job *Job) int64 {
	overRun := s.Config().ReservationOverRun
	if job.Spec.Reservation == "" || overRun == api.Unlimited {
		return 0
	}
	r := s.Reservation(job.Spec.Reservation)
	if r == nil {
		return 0
	}
	// An update restates a recurring reservation from its current period on.
	p, _ := reserve.Next(&r.Reservation, job.Run.StartTime)
	return max(p.End, r.EndTime) + int64(overRun)*60
}

// HeldIn is what a reservation's jobs hold of a node.
func (s *State) HeldIn(reservation string, node int) placement.Held {
	return s.HeldWhere(node, func(job *Job) bool { return job.Spec.Reservation == reservation })
}

// HeldWhere is what some jobs hold of a node.
func (s *State) HeldWhere(node int, counts func(*Job) bool) (held placement.Held) {
	for job := range s.Nodes[node].Jobs() {
		for _, share := range job.Run.Shares {
			if share.Node == s.Nodes[node].Name && counts(job) {
				held = held.Plus(s.HeldBy(job, node, share), +1)
			}
		}
	}
	return held
}

// LicensesIn is how many of a licence a reservation's jobs hold.
func (s *State) LicensesIn(reservation, name string) (count int) {
	s.insiders.Scan(func(_ uint64, job *Job) bool {
		for _, license := range job.Spec.Licenses {
			if license.Name == name && job.Spec.Reservation == reservation {
				count += license.Count
			}
		}
		return true
	})
	return count
}

// Reserved reports whether an active reservation holds any of a node, and whether one does for maintenance.
func (s *State) Reserved(node int) (reserved, maintenance bool) {
	for _, r := range s.reservations {
		if r.Covers(node) && reserve.During(&r.Reservation, reserve.Period{Start: s.Now(), End: s.Now() + 1}) {
			reserved, maintenance = true, maintenance || r.Has(api.Maint)
		}
	}
	return reserved, maintenance
}
