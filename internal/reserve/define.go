package reserve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxNameBytes bounds a reservation's name, and maxValueBytes any other setting.
const (
	maxNameBytes  = 128
	maxValueBytes = 64 << 10
)

// ErrInvalid is Slurm's answer to a reservation that does not exist.
var ErrInvalid = &api.Error{Code: api.CodeInvalidReservation, Message: "Requested reservation is invalid"}

// Cluster is what a reservation must fit into.
type Cluster struct {
	Site *placement.Site
	Book *policy.Book
	// Others are all reservations but the one being defined.
	Others []*Reservation
	Now    time.Time
	// InService reports whether a node can be relied on.
	InService func(node int) bool
	// Busy is what jobs outside the reservation may still hold of a node at a moment.
	Busy func(node int, at int64) placement.Held
}

// draft is a reservation while its settings are applied.
type draft struct {
	api.Reservation
	*Cluster
	// duration is in seconds. It wins over EndTime.
	duration int64
	// choose says that the nodes must be chosen again, by these counts and among named if that is set.
	choose    bool
	named     string
	nodeCount int
	cores     []int
	cpus      int
	gres      []string
	// partsLost says that nodes were added to or taken from a reservation of parts.
	partsLost bool
}

// Define applies settings to a reservation. A new one has only its ID, and perhaps its name.
func Define(old api.Reservation, set map[string]api.Value, c *Cluster) (api.Reservation, *api.Error) {
	d := &draft{Reservation: old, Cluster: c, choose: old.EndTime == 0}
	if p, found := Next(&old, c.Now.Unix()); found {
		d.StartTime, d.EndTime, d.duration = p.Start, p.End, p.End-p.Start
	}
	// In this order Duration comes before EndTime, and Flags before both counts.
	for _, name := range slices.SortedFunc(maps.Keys(set), func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }) {
		if refusal := d.apply(name, string(set[name])); refusal != nil {
			return old, refusal
		}
	}
	for _, settle := range []func() *api.Error{d.settleTimes, d.settleAccess, d.settleName, d.settleNodes, d.checkRoom} {
		if refusal := settle(); refusal != nil {
			return old, refusal
		}
	}
	return d.Reservation, nil
}

func invalid(format string, args ...any) *api.Error {
	return api.Errorf(api.CodeInvalidReservation, format, args...)
}

func (d *draft) settleTimes() *api.Error {
	if d.duration != 0 {
		d.EndTime = d.StartTime + d.duration
	}
	recurrences := 0
	for _, flag := range []string{api.Hourly, api.Daily, api.Weekday, api.Weekend, api.Weekly} {
		if d.Has(flag) {
			recurrences++
		}
	}
	switch {
	case d.StartTime == 0:
		return invalid("A start time must be given")
	case d.EndTime == 0:
		return invalid("An end time or duration must be given")
	case d.EndTime <= d.StartTime || d.EndTime <= d.Now.Unix() && recurrences == 0:
		return api.Errorf(api.CodeInvalidOption, "Invalid time specified").WithDetail("it would end before it starts, or before now")
	case recurrences > 1:
		return invalid("A reservation recurs in only one way")
	}
	_, d.Zone = d.Now.Zone()
	return nil
}

func (d *draft) settleAccess() *api.Error {
	switch {
	case len(d.Users)+len(d.Groups)+len(d.Accounts) == 0:
		return invalid("Either Users/Groups and/or Accounts must be specified")
	case len(d.Users) > 0 && len(d.Groups) > 0:
		return invalid("Users and Groups are mutually exclusive")
	}
	for _, item := range d.Accounts {
		if name := strings.TrimPrefix(item, "-"); d.Site.Config.Enforce.Associations && d.Book.Account(name) == nil {
			return policy.ErrAccount.WithDetail("there is no account %.40s", name)
		}
	}
	return nil
}

func (d *draft) settleName() *api.Error {
	if d.Name == "" {
		first := slices.Concat(d.Accounts, d.Users, d.Groups)[0]
		d.Name = fmt.Sprintf("%s_%d", strings.TrimPrefix(first, "-"), d.ID)
	}
	switch {
	case len(d.Name) > maxNameBytes || strings.ContainsFunc(d.Name, func(r rune) bool { return r <= ' ' || r == ',' }):
		return invalid("A reservation's name has at most %d bytes, and no spaces or commas", maxNameBytes)
	case Find(d.Others, d.Name) != nil:
		return invalid("Duplicate reservation name")
	case len(d.Others) >= api.MaxReservations:
		return api.Errorf(api.CodeTooLarge, "A cluster may have %d reservations", api.MaxReservations)
	}
	return nil
}

// rivals are the reservations that it may not share with.
func (d *draft) rivals() (rivals []*Reservation) {
	if d.Has(api.Maint) || d.Has(api.Overlap) {
		return nil
	}
	for _, other := range d.Others {
		if !other.Has(api.Maint) && !other.Has(api.Overlap) && coincide(&d.Reservation, &other.Reservation, d.Now.Unix()) {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

// unreserved is what some reservations leave of a node.
func (d *draft) unreserved(node int, rivals []*Reservation) placement.Free {
	free := d.Site.Capacity(node)
	for _, rival := range rivals {
		free = rival.Outside(node, free, placement.Held{})
	}
	return free
}

// busy is what jobs may still hold of a node when the reservation starts.
func (d *draft) busy(node int) placement.Held {
	p, _ := Next(&d.Reservation, d.Now.Unix())
	held := d.Busy(node, max(p.Start, d.Now.Unix()))
	held.Mem = 0
	return held
}

func (d *draft) minds() bool { return !d.Has(api.IgnoreJobs) && !d.Has(api.Maint) }

var (
	errOverlap = invalid("Requested reservation overlaps with another reservation")
	errBusy    = api.Errorf(api.CodeNodesBusy, "Requested nodes are busy")
)

func (d *draft) checkRoom() *api.Error {
	r, rivals := New(d.Site, d.Reservation), d.rivals()
	for _, share := range r.Holdings {
		node, _ := d.Site.NodeIndex(share.Node)
		held, free := r.held[node], d.unreserved(node, rivals)
		fits := func() bool { return free.CPUs >= held.CPUs && d.Site.Inventory(node).Admits(free.Taken, held.Gres) }
		if !fits() {
			return errOverlap
		}
		if free = free.Less(d.busy(node)); d.minds() && !fits() {
			return errBusy.WithDetail("jobs on %s may run into it; the flag IGNORE_JOBS allows that", share.Node)
		}
	}
	for _, license := range d.Licenses {
		i := slices.IndexFunc(d.Site.Config.Licenses, func(l api.License) bool { return l.Name == license.Name })
		if i < 0 {
			return errLicense.WithDetail("there is no licence %.40s", license.Name)
		}
		left := d.Site.Config.Licenses[i].Count
		for _, rival := range rivals {
			left -= rival.License(license.Name)
		}
		if left < license.Count {
			return errLicense.WithDetail("only %d of %s are left to reserve", max(left, 0), license.Name)
		}
	}
	return nil
}

var errLicense = api.Errorf(api.CodeInvalidLicense, "Invalid license specification")

func (d *draft) setFlag(flag string, on bool) {
	if d.Flags = slices.DeleteFunc(slices.Clone(d.Flags), func(other string) bool { return other == flag }); on {
		d.Flags = append(d.Flags, flag)
	}
	slices.SortFunc(d.Flags, func(a, b string) int { return cmp.Compare(slices.Index(flags, a), slices.Index(flags, b)) })
}
