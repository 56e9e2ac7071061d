package sacct

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// writeStored prints a job's script or environment under Slurm's heading.
func writeStored(ctx context.Context, w io.Writer, cluster *client.Client, r *row, kind api.StoredKind) error {
	var reply api.StoredReply
	if err := cluster.Call(ctx, api.OpStored, &api.StoredRequest{JobID: r.JobID, Kind: kind}, &reply); err != nil {
		return databaseError(err)
	}
	heading, text := "Batch Script for "+r.id(), reply.Script
	if kind == api.StoredEnv {
		heading = "Environment used for " + r.id() + " (must be batch to display)"
		if len(reply.Env) > 0 {
			text = strings.Join(reply.Env, "\n") + "\n"
		}
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n%s\n", heading, strings.Repeat("-", 80), cmp.Or(text, "NONE\n"))
	return err
}
