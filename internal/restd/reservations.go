package restd

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (c *call) listReservations() (values, error) {
	cluster, err := c.Cluster(c.ctx, api.ClusterRequest{Reservations: true})
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(cluster.Reservations, func(r api.Reservation) bool { return !c.named(r.Name) })
	if len(found) == 0 && c.name != "" {
		return nil, missing(reserve.ErrInvalid, "Unable to find reservation %.100s", c.name)
	}
	return values{slurmdata.Reservations.Is(found)}, nil
}

func reservationMembers() []member {
	text, list, number := slurmdata.ReadText, slurmdata.ReadList, unlessZero(slurmdata.ReadNumber)
	flags := slurmdata.ListOf(func(value any) (string, error) {
		flag, err := text(value)
		if name, negated := strings.CutPrefix(flag, "NO_"); negated && flag != "NO_HOLD_JOBS_AFTER_END" {
			flag = "-" + name
		}
		return flag, err
	})
	return []member{
		{"name", "name", text}, {"accounts", "Accounts", list}, {"users", "Users", list}, {"groups", "Groups", list}, {"comment", "Comment", text},
		{"start_time", "StartTime", number}, {"end_time", "EndTime", number}, {"duration", "Duration", number}, {"flags", "Flags", flags},
		{"node_list", "Nodes", list}, {"node_count", "NodeCnt", number}, {"core_count", "CoreCnt", number}, {"features", "Features", text},
		{"partition", "PartitionName", text}, {"licenses", "Licenses", list}, {"tres", "TRES", slurmdata.ReadTRES},
	}
}

func reservationsSchema(v slurmdata.Version) schema {
	return objectOf(schema{"reservations": slurmdata.ArrayOf(schemaOf(reservationMembers)(v))})
}

func (c *call) setReservation() (values, error) { return c.reserve([]map[string]any{c.body}) }

func (c *call) setReservations() (values, error) {
	all, err := objects(c.body, "reservations")
	if err == nil && len(all) == 0 {
		err = unparsable("reservations is missing")
	}
	if err != nil {
		return nil, err
	}
	return c.reserve(all)
}

// reserve changes those that exist and creates the others, in order, up to the first that is refused.
func (c *call) reserve(all []map[string]any) (values, error) {
	cluster, err := c.Cluster(c.ctx, api.ClusterRequest{Reservations: true})
	if err != nil {
		return nil, err
	}
	var done []string
	for _, posted := range all {
		set, err := c.readMembers(posted, reservationMembers())
		if err != nil {
			return nil, err
		}
		request := api.UpdateReservationRequest{Name: take(set, "name"), Set: set}
		request.Create = !slices.ContainsFunc(cluster.Reservations, func(r api.Reservation) bool { return r.Name == request.Name })
		name, err := c.UpdateReservation(c.ctx, request)
		if err != nil {
			if len(done) > 0 {
				c.warn("These were made or changed before the refusal: %s", strings.Join(done, ", "))
			}
			return nil, err
		}
		done = append(done, name)
	}
	return values{slurmdata.ChangedReservations.Is(done)}, nil
}

func (c *call) deleteReservation() (values, error) {
	_, err := c.UpdateReservation(c.ctx, api.UpdateReservationRequest{Name: c.name, Delete: true})
	if api.HasCode(err, api.CodeInvalidReservation) {
		err = missing(reserve.ErrInvalid, "Unable to find reservation %.100s", c.name)
	}
	return nil, err
}
