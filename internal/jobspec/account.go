package jobspec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Rules are all that a job is checked against. They never change, so goroutines may share them.
type Rules struct {
	Site         *placement.Site
	Book         *policy.Book
	Reservations []*reserve.Reservation
}

func (d *draft) setAccount(name string) {
	if user := d.Book.User(d.who.User); name == "" && user != nil {
		name = user.DefaultAccount
	}
	d.spec.Account = strings.ToLower(name)
}

func (d *draft) association(partition string) *api.Association {
	return d.Book.AssociationFor(d.who.User, d.spec.Account, partition)
}

// setQOS comes before the partitions are set, so a default is that of the first one asked for.
func (d *draft) setQOS(name, partitions string) {
	if first, _, _ := strings.Cut(partitions, ","); name == "" {
		if part := d.Site.Default(); first == "" && part != nil {
			first = part.Name
		}
		name = d.Book.DefaultQOS(d.association(first))
	}
	d.spec.QOS = strings.ToLower(name)
	d.spec.OverMaxTime = d.hasFlag(api.PartitionTimeLimit)
}

func (d *draft) hasFlag(flag string) bool {
	qos := d.Book.QOS(d.spec.QOS)
	return qos != nil && slices.Contains(qos.Flags, flag)
}

// checkAssociation applies AccountingStorageEnforce. Where EnforcePartLimits does not refuse a job that
// the partition's lists keep out, it waits, since an administrator may widen them.
func (d *draft) checkAssociation(part *placement.Partition) *api.Error {
	enforce, association, excluded := d.Site.Config.Enforce, d.association(part.Name), ""
	if d.enforcesLimits() {
		excluded = d.Book.Excluded(part, d.spec.Account, d.spec.QOS)
	}
	switch {
	case enforce.Associations && association == nil, excluded == policy.AccountNotAllowed:
		return policy.ErrAccount
	case enforce.QOS && (association == nil || !slices.Contains(d.Book.Inherited(association).QOS, d.spec.QOS)), excluded != "":
		return policy.ErrQOS
	}
	return nil
}

// setWCKey marks a default with a star, as Slurm does.
func (d *draft) setWCKey(name string) *api.Error {
	user := cmp.Or(d.Book.User(d.who.User), &api.User{})
	if d.spec.WCKey = name; name == "" && user.DefaultWCKey != "" {
		d.spec.WCKey, name = "*"+user.DefaultWCKey, user.DefaultWCKey
	}
	if d.Site.Config.Enforce.WCKeys && d.who.UID != 0 && !slices.Contains(user.WCKeys, name) {
		return errWCKey
	}
	return nil
}

// checkReservation comes after the account, the QOS and the partitions have been set.
func (d *draft) checkReservation() *api.Error {
	r := reserve.Find(d.Reservations, d.spec.Reservation)
	switch {
	case r == nil && d.spec.Reservation != "":
		return reserve.ErrInvalid
	case r == nil && (d.hasFlag(api.RequiresReservation) || slices.ContainsFunc(d.spec.Partitions, d.needsReservation)):
		return api.ErrAccessDenied.WithDetail("this QOS or partition takes only jobs that name a reservation")
	case r == nil:
		return nil
	case d.who.UID != 0 && !r.Admits(d.who.User, append(slices.Clip(d.who.Groups), d.who.Group), d.Book.Ancestry(d.spec.Account)):
		return errReservationAccess
	}
	if _, more := reserve.Next(&r.Reservation, d.now.Unix()); !more {
		return errReservationOver
	}
	return nil
}

// needsReservation may be asked of a partition that has left the configuration since the job came.
func (d *draft) needsReservation(partition string) bool {
	part := d.Site.Partition(partition)
	return part != nil && part.NeedsReservation
}

// defaultTimeLimit is the partition's default, or else the most that the job may have.
func (d *draft) defaultTimeLimit() int {
	part := d.Site.Partition(d.spec.Partitions[0])
	minutes := cmp.Or(part.DefaultTime, part.MaxTime, api.Unlimited)
	if part.DefaultTime == 0 && d.Site.Config.Enforce.Limits {
		key := policy.Key{User: d.who.User, Account: d.spec.Account, Partition: part.Name, QOS: d.spec.QOS}
		if most := d.Book.MaxWall(key, part); exceeds(minutes, most) {
			return most
		}
	}
	return minutes
}
