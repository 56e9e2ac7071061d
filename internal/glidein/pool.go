package glidein

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/internal/sitescript"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
	"github.com/sluice-hpc/sluice/tools/sbatch"
)

const demandTimeoutSeconds = 30

// Pool tends one pool, with its owner's rights.
type Pool struct {
	Name string
	api.Glidein
	Client *client.Client
	// Env is the demand command's.
	Env []string
}

// Pilot is the job that a template gives.
func Pilot(name, template string) (pilot api.JobRequest, warnings []string, err error) {
	if pilot, warnings, err = sbatch.FromScript(template); err == nil && pilot.Array != "" {
		err = api.Errorf(api.CodeInvalidOption, "A pilot cannot be an array")
	}
	pilot.Name, pilot.Pilot, pilot.Requeue = JobName(name), true, new(false)
	return pilot, warnings, err
}

// Try finds out whether the cluster would take the pool and its pilots.
func (p *Pool) Try(ctx context.Context) (warnings []string, err error) {
	if refusal := p.Check(); refusal != nil {
		return nil, refusal
	}
	pilot, warnings, err := Pilot(p.Name, p.Template)
	if err != nil {
		return nil, err
	}
	pilot.TestOnly = true
	_, err = p.Client.SubmitComponents(ctx, pilot)
	return warnings, err
}

// Start has the cluster keep the pool, or replaces the one of that name.
func (p *Pool) Start(ctx context.Context) (warnings []string, err error) {
	if warnings, err = p.Try(ctx); err != nil {
		return nil, err
	}
	return warnings, p.Client.SavePreset(ctx, api.SavePresetRequest{Preset: api.Preset{Name: p.Name, Glidein: &p.Glidein}})
}

// Keep looks at the pool at every interval, until ctx ends.
func (p *Pool) Keep(ctx context.Context, report func(api.PoolStatus)) {
	for {
		status := p.tend(ctx)
		if ctx.Err() != nil {
			return
		}
		report(status)
		if pause.For(ctx, time.Duration(p.Interval)*time.Second) != nil {
			return
		}
	}
}

func (p *Pool) tend(ctx context.Context) api.PoolStatus {
	status := api.PoolStatus{Owner: p.Client.User(), Name: p.Name}
	demand, demandErr := p.demand(ctx)
	pilots, err := p.Client.Jobs(ctx, api.JobsRequest{Filter: Pilots(status.Owner, p.Name), Brief: true})
	if err == nil {
		next := decide(&p.Glidein, demand, pilots.Jobs)
		status.Wanted, status.Running, status.Pending = next.wanted, next.running, next.pending
		err = p.take(ctx, next)
	}
	if status.Time = time.Now().Unix(); err != nil || demandErr != nil {
		status.Trouble = cmp.Or(err, demandErr).Error()
	}
	return status
}

func (p *Pool) demand(ctx context.Context) (*int, error) {
	if p.Demand == "" {
		return &p.Max, nil
	}
	answer, failure := sitescript.Ask(ctx, sitescript.Program{Path: "/bin/sh", Args: []string{"-c", p.Demand}, Env: p.Env, Timeout: demandTimeoutSeconds})
	if failure != nil {
		return nil, fmt.Errorf("the demand command failed (%s): %s", failure.Cause, failure.Output)
	}
	count, err := strconv.Atoi(answer)
	if err != nil {
		return nil, fmt.Errorf("the demand command printed %.40q, and not a number", answer)
	}
	return &count, nil
}

func (p *Pool) take(ctx context.Context, next step) error {
	if len(next.cancel) > 0 {
		_, err := p.Client.Cancel(ctx, api.CancelRequest{Filter: api.JobFilter{IDs: next.cancel}})
		return err
	}
	pilot, _, err := Pilot(p.Name, p.Template)
	if err != nil || next.submit == 0 {
		return err
	}
	// A submission that is given up on could land after the pool's pilots have been cancelled.
	results, err := p.Client.Submit(context.WithoutCancel(ctx), slices.Repeat([]api.JobRequest{pilot}, next.submit)...)
	for _, result := range results {
		if result.Error != nil {
			return result.Error
		}
	}
	return err
}

// Pilots selects those of a pool that wait or run.
func Pilots(owner, pool string) api.JobFilter {
	return api.JobFilter{Users: []string{owner}, Names: []string{JobName(pool)}, States: slices.Clone(byWorth)}
}
