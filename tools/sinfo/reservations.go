package sinfo

import (
	"cmp"
	"fmt"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (l *lister) printReservations(env *cli.Env, cluster *api.ClusterReply) {
	if len(cluster.Reservations) == 0 {
		fmt.Fprintln(env.Stdout, "No reservations in the system")
		return
	}
	const title, layout = "RESV_NAME", "%-*s  %8s  %19s  %19s  %11s  %s\n"
	width := len(title)
	for _, r := range cluster.Reservations {
		width = max(width, len(r.Name))
	}
	if !l.NoHeader {
		fmt.Fprintf(env.Stdout, layout, width, title, "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST")
	}
	for _, r := range cluster.Reservations {
		fmt.Fprintf(env.Stdout, layout, width, r.Name, r.State(cluster.Time), timespec.Stamp(r.StartTime), timespec.Stamp(r.EndTime),
			timespec.Long(r.EndTime-r.StartTime), cmp.Or(r.Nodes, describe.Null))
	}
}
