package audit

import (
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// readPolicy is readJob for events about accounts and reservations.
func (f *fact) readPolicy() {
	switch e := f.event.(type) {
	case *events.AccountsChanged:
		f.user = e.By.User
	case *events.UsageReset:
		f.user = e.By.User
	case *events.JobsImported:
		f.user = e.By.User
	case *events.TokensRevoked:
		f.user = e.By.User
	case *events.PresetSaved:
		f.user = e.Preset.Owner
	case *events.PresetDeleted:
		f.user = e.By.User
	case *events.ReservationDefined:
		f.user = e.By.User
		f.nodes, _ = hostlist.Expand(e.Reservation.Nodes) // Scheduling has made it.
	case *events.ReservationDeleted:
		f.user = e.By.User
	}
}

func (f *fact) accountsSentence(w words) string {
	var changes []string
	switch e := f.event.(type) {
	case *events.AccountsChanged:
		association := func(a *api.Association) string { return "the association " + associationName(a.Key) }
		changes = recordChanges(changes, e.Put.Accounts, e.Remove.Accounts,
			func(a *api.Account) string { return "account " + quote(a.Name) }, func(a *api.Account) *api.Account { return f.book.Account(a.Name) })
		changes = recordChanges(changes, e.Put.Users, e.Remove.Users,
			func(u *api.User) string { return "user " + quote(u.Name) }, func(u *api.User) *api.User { return f.book.User(u.Name) })
		changes = recordChanges(changes, e.Put.Associations, e.Remove.Associations,
			association, func(a *api.Association) *api.Association { return f.book.Association(a.Key) })
		changes = recordChanges(changes, e.Put.QOS, e.Remove.QOS,
			func(q *api.QOS) string { return "QOS " + quote(q.Name) }, func(q *api.QOS) *api.QOS { return f.book.QOS(q.Name) })
		changes = recordChanges(changes, nil, e.Remove.Clusters, func(name *string) string { return "cluster " + quote(*name) }, nil)
		for _, name := range e.Put.Clusters {
			changes = append(changes, "added cluster "+quote(name))
		}
		return w.who + " changed the accounts: " + strings.Join(changes, "; ")
	case *events.TokensRevoked:
		if e.Revocation.ID == "" {
			return w.who + " revoked all tokens of " + quote(e.Revocation.User)
		}
		return w.who + " revoked a token of " + quote(e.Revocation.User) + ", or used up a login link"
	case *events.PresetSaved:
		if pool := e.Preset.Glidein; pool != nil {
			return fmt.Sprintf("%s defined the glidein pool %s, of %d to %d pilots", w.who, quote(e.Preset.Name), pool.Min, pool.Max)
		}
		return w.who + " saved the workload " + quote(e.Preset.Name)
	case *events.PresetDeleted:
		return fmt.Sprintf("%s deleted the workload or pool %s of %s", w.who, quote(e.Name), quote(e.Owner))
	case *events.JobsImported:
		return w.who + " imported " + count(len(e.Records), "job")
	case *events.ReservationDefined:
		return fmt.Sprintf("%s defined reservation %s (%s)", w.who, quote(e.Reservation.Name), listChanges(differences(&api.Reservation{Name: e.Reservation.Name}, &e.Reservation)))
	case *events.ReservationDeleted:
		return w.who + " deleted reservation " + quote(e.Name)
	case *events.UsageReset:
		for _, key := range e.Associations {
			changes = append(changes, associationName(key))
		}
		for _, name := range e.QOS {
			changes = append(changes, "QOS "+quote(name))
		}
		return w.who + " reset the usage of " + strings.Join(changes, ", ")
	}
	return ""
}

func recordChanges[R any](changes []string, put, remove []R, name func(*R) string, before func(*R) *R) []string {
	for i := range remove {
		changes = append(changes, "deleted "+name(&remove[i]))
	}
	for i := range put {
		if old := before(&put[i]); old == nil {
			changes = append(changes, fmt.Sprintf("added %s (%s)", name(&put[i]), listChanges(differences(new(R), &put[i]))))
		} else {
			changes = append(changes, fmt.Sprintf("modified %s (%s)", name(&put[i]), listChanges(differences(old, &put[i]))))
		}
	}
	return changes
}

func associationName(key api.AssociationKey) string {
	return quote(key.Account + onlyIf(key.User != "", "/"+key.User) + onlyIf(key.Partition != "", "/"+key.Partition))
}
