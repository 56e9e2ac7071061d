package srun

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/console"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// outagePause spaces out requests in an outage that outlasts the client's own retries.
const outagePause = time.Second

// createStep asks for the step until its job has room. The cluster holds each request open meanwhile.
func (l *launcher) createStep(ctx context.Context) error {
	request := &api.CreateStepRequest{Key: l.client}
	for _, p := range l.step.parts {
		wanted, warnings, err := p.demand(p.job, l.step.ownsJob)
		if err != nil {
			return err
		}
		l.warn(warnings)
		wanted.Spec.Client, wanted.Spec.ClientPID = l.client, os.Getpid()
		request.Parts = append(request.Parts, wanted)
	}
	job, deadline := l.step.jobs[0].JobID, time.Now().Add(time.Duration(l.immediate)*time.Second)
	for waiting := false; ; {
		var reply api.CreateStepReply
		err := l.conn.Call(ctx, api.OpCreateStep, request, &reply)
		busy := api.HasCode(err, api.CodeNodesBusy)
		switch {
		case err == nil:
			if waiting {
				l.infof("Step created for StepId=%d.%d", job, reply.Step)
			}
			l.step.created(&reply)
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !busy && !client.IsOutage(err), l.immediate > 0 && time.Now().After(deadline):
			return l.failed(fmt.Sprintf("Unable to create step for job %d", job), err)
		case !waiting:
			l.infof("Job %d step creation temporarily disabled, retrying (%v)", job, err)
			waiting = true
		case !busy:
			time.Sleep(outagePause)
		}
		if l.immediate == 0 {
			request.Wait = api.MaxStepWait
		}
	}
}

// stepInterrupted ends srun after a signal, which may have come just as the step was created.
func (l *launcher) stepInterrupted(ctx context.Context) error {
	if l.step.tasks > 0 {
		l.withdrawStep(ctx)
	}
	l.infof("Cancelled pending job step")
	return cli.Exit(1)
}

// plan makes all that the launch needs.
func (l *launcher) plan(ctx context.Context) (*streams, []stepclient.Node, error) {
	l.step.address, l.step.noInput = l.conn.LocalAddress(ctx), console.InputIsNull()
	nodes, err := l.step.nodes()
	if err == nil {
		err = l.broadcast(ctx, nodes)
	}
	if err != nil {
		return nil, nil, err
	}
	opened, err := l.step.openStreams()
	return opened, nodes, err
}

// withdrawStep frees what a step holds that will never be launched.
func (l *launcher) withdrawStep(ctx context.Context) {
	for _, p := range l.step.parts {
		l.cancel(ctx, l.step.idIn(p.job.JobID))
	}
}
