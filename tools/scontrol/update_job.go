package scontrol

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

func (s *session) updateJobs(ctx context.Context, settings settings) error {
	var byName api.JobFilter
	if user, given := settings.take(keyUser); given {
		name, known := cli.UserName(user)
		if !known {
			return cli.Failf("Invalid UserID: %s\nRequest aborted", user)
		}
		byName.Users = []string{name}
	}
	list, byID := settings.take(keyJobID)
	if !byID {
		name, _ := settings.take(keyJobName)
		byName.Names = []string{name}
	}
	set, err := jobChanges(settings, time.Now())
	if err != nil {
		return err
	}
	send := func(conn *client.Client, filter api.JobFilter) (*api.ChangeReply, error) {
		return conn.UpdateJobs(ctx, api.UpdateJobsRequest{Filter: filter, Set: set})
	}
	if byID {
		s.change(ctx, s.byID([]string{list}, api.JobFilter{}), send)
	} else if s.change(ctx, []api.JobFilter{byName}, send) == 0 {
		return fmt.Errorf("No jobs with name '%s'", byName.Names[0])
	}
	return nil
}

func jobChanges(settings settings, now time.Time) (map[string]api.Value, error) {
	set, err := settings.knownChanges(jobspec.KeyNames())
	if err != nil {
		return nil, err
	}
	return set, inUnixTime(set, now, "StartTime", "EligibleTime", "EndTime", "Deadline")
}
