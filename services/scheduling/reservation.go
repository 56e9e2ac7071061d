package scheduling

import (
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// reservationRequest creates, changes or deletes a reservation.
type reservationRequest struct {
	Asked
	body *api.UpdateReservationRequest
}

// UpdateReservation makes that request.
func UpdateReservation(asked Asked, body *api.UpdateReservationRequest) (Request, error) {
	if body.Create && body.Delete {
		return nil, errCreateAndDelete
	}
	return &reservationRequest{asked, body}, nil
}

func (*reservationRequest) needsRound() {}

func (r *reservationRequest) decide(d *draft) bool {
	reply := &api.UpdateReservationReply{Name: r.body.Name}
	if d.round.Repeat(r.Request, &api.UpdateReservationReply{}) {
		return true
	}
	if !d.round.Empty() {
		return false // The choice of nodes must see every earlier start.
	}
	event, refusal := r.change(d)
	if refusal != nil {
		r.Refuse(refusal)
		return true
	}
	if defined, ok := event.(*events.ReservationDefined); ok {
		reply.Name = defined.Reservation.Name
	}
	d.round.Add(event)
	d.reshaped = true
	d.round.Remember(r.Request, reply)
	d.round.Answer(r, reply)
	return true
}

func (r *reservationRequest) change(d *draft) (events.Event, *api.Error) {
	state, name := d.state, r.body.Name
	existing := state.Reservation(name)
	switch {
	case !state.Rights(r.Who.User).Operator() && (!r.body.Delete || existing == nil || !r.mayDelete(state, existing)):
		return nil, errNotAdmin
	case r.body.Create:
		return r.define(d, api.Reservation{Name: name, ID: state.NextReservationID()}, nil)
	case existing == nil:
		return nil, reserve.ErrInvalid
	case !r.body.Delete:
		return r.define(d, existing.Reservation, existing)
	case state.ReservationInUse(name):
		return nil, api.Errorf(api.CodeInUse, "Requested reservation is in use")
	}
	return &events.ReservationDeleted{Name: name, By: r.actor()}, nil
}

func (r *reservationRequest) mayDelete(state *cluster.State, existing *reserve.Reservation) bool {
	return existing.Has(api.UserDelete) && existing.Admits(r.Who.User, r.Who.Groups, state.Book().AccountsOf(r.Who.User))
}

func (r *reservationRequest) define(d *draft, old api.Reservation, existing *reserve.Reservation) (events.Event, *api.Error) {
	state := d.state
	defined, refusal := reserve.Define(old, r.body.Set, &reserve.Cluster{
		Site: state.Site, Book: state.Book(), Now: d.now,
		Others:    slices.DeleteFunc(slices.Clone(state.Reservations()), func(other *reserve.Reservation) bool { return other == existing }),
		InService: func(node int) bool { return state.Nodes[node].InService() },
		Busy: func(node int, at int64) placement.Held {
			return state.HeldWhere(node, func(job *cluster.Job) bool {
				return !job.Leaving() && (job.Limit() == 0 || job.Limit() > at) && (existing == nil || job.Spec.Reservation != existing.Name)
			})
		},
	})
	return &events.ReservationDefined{Reservation: defined, By: r.actor()}, refusal
}
