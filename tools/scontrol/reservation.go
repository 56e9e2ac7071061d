package scontrol

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

func (s *session) setReservation(ctx context.Context, settings settings, create bool) error {
	name, _ := settings.take(keyReservation)
	set := settings.changes(reserve.KeyNames(), "Flags", "Users", "Groups", "Accounts")
	if err := inUnixTime(set, time.Now(), "StartTime", "EndTime"); err != nil {
		return err
	}
	if !create && len(set) == 0 {
		return cli.Failf("No changes specified")
	}
	for _, key := range []string{"Users", "Users+", "Users-"} {
		items := cli.SplitList(string(set[key]))
		for i, item := range items {
			given := strings.TrimPrefix(item, "-")
			if user, known := cli.UserName(given); known {
				items[i] = strings.TrimSuffix(item, given) + user
			} else if key != "Users-" {
				return cli.Failf("Error %s the reservation: Invalid user id (%s)", choose(create, "creating", "updating"), item)
			}
		}
		if len(items) > 0 {
			set[key] = api.Value(strings.Join(items, ","))
		}
	}
	s.ask(ctx, choose(create, "Error creating the reservation", "Error updating the reservation"), func(conn *client.Client) error {
		name, err := conn.UpdateReservation(ctx, api.UpdateReservationRequest{Name: name, Create: create, Set: set})
		if err == nil {
			fmt.Fprintln(s.env.Stdout, choose(create, "Reservation created: "+name, "Reservation updated."))
		}
		return err
	})
	return nil
}

func (s *session) deleteReservation(ctx context.Context, settings settings, typed string) error {
	name, _ := settings.take(keyReservation)
	s.ask(ctx, "delete_reservation "+typed, func(conn *client.Client) error {
		_, err := conn.UpdateReservation(ctx, api.UpdateReservationRequest{Name: name, Delete: true})
		return err
	})
	return nil
}

func (s *session) showReservations(ctx context.Context, args []string) error {
	cluster := s.cluster(ctx, "slurm_load_reservations error", api.ClusterRequest{Reservations: true})
	if cluster == nil {
		return nil
	}
	shown := slices.DeleteFunc(cluster.Reservations, func(r api.Reservation) bool { return len(args) > 0 && r.Name != args[0] })
	for i := range shown {
		s.print(reservationRecord(&shown[i], cluster.Time))
	}
	switch {
	case len(shown) > 0:
	case len(args) > 0:
		s.notFound("Reservation", args[0])
	default:
		s.note("No reservations in the system")
	}
	return nil
}

func reservationRecord(v *api.Reservation, now int64) (r record) {
	nodes, _ := hostlist.Expand(v.Nodes) // The cluster has made it.
	r.add("ReservationName=%s StartTime=%s EndTime=%s Duration=%s", v.Name, timespec.Stamp(v.StartTime), timespec.Stamp(v.EndTime), timespec.Long(v.EndTime-v.StartTime))
	r.add("Nodes=%s NodeCnt=%d CoreCnt=%d Features=%s PartitionName=%s Flags=%s", orNull(v.Nodes), len(nodes), v.Cores, orNull(v.Features), orNull(v.Partition), commas(v.Flags))
	r.add("TRES=%s", orNull(describe.ReservedTRES(v)))
	r.add("Users=%s Groups=%s Accounts=%s Licenses=%s State=%s BurstBuffer=(null)",
		orNull(commas(v.Users)), orNull(commas(v.Groups)), orNull(commas(v.Accounts)), orNull(describe.LicenseList(v.Licenses)), v.State(now))
	r.add("MaxStartDelay=(null)")
	r.addSet("Comment=%s", v.Comment)
	return r
}
