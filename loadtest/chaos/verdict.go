package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/loadtest/chaos/check"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	// stallPatience is how long the queue of a healed cluster may fail to shrink.
	stallPatience = 90 * time.Second
	drainPoll     = time.Second
	// historyPatience gives accounting time to catch up after an outage.
	historyPatience = 3 * time.Minute
)

// verdict is what the checks found.
type verdict struct {
	evidence      check.Evidence
	discrepancies []check.Discrepancy
	// audit is what "sluice audit verify" printed.
	audit    string
	auditErr error
}

func (v verdict) failure() error {
	if len(v.discrepancies) > 0 {
		return errors.Join(fmt.Errorf("%d discrepancies", len(v.discrepancies)), v.auditErr)
	}
	return v.auditErr
}

func (d *driver) judge(ctx context.Context) (v verdict, err error) {
	c, err := d.connect(ctx, stallPatience)
	if err != nil {
		return v, err
	}
	defer c.Close()
	if err := drain(ctx, c); err != nil {
		return v, err
	}
	err = eventually(ctx, historyPatience, func() (err error) {
		v.evidence.Records, err = records(ctx, c)
		return err
	})
	if err != nil {
		return v, fmt.Errorf("read accounting: %w", err)
	}
	marks, err := os.ReadFile(d.marks())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return v, err
	}
	if v.evidence.Marks, err = check.ParseMarks(string(marks)); err != nil {
		return v, err
	}
	v.evidence.Submissions = d.ledger.submissions
	v.discrepancies = check.Compare(v.evidence)

	out, err := d.userCommand(ctx, "sluice", "audit", "verify").CombinedOutput()
	if v.audit = strings.TrimSpace(string(out)); err != nil {
		v.auditErr = fmt.Errorf("sluice audit verify: %w", err)
	}
	return v, nil
}

// drain waits until the queue is empty or has stopped shrinking. The checker names what is left.
func drain(ctx context.Context, c *client.Client) error {
	for last, changed := int64(-1), time.Now(); time.Since(changed) < stallPatience; {
		diag, err := c.Diag(ctx)
		if err != nil {
			return fmt.Errorf("wait for the queue to empty: %w", err)
		}
		left := diag.Jobs.Pending + diag.Jobs.Running
		if left == 0 {
			break
		}
		if last < 0 {
			say("healed; %d jobs are still in the queue", left)
		}
		if left != last {
			last, changed = left, time.Now()
		}
		if err := pause.For(ctx, drainPoll); err != nil {
			return fmt.Errorf("%w, and %d jobs are still in the queue", err, left)
		}
	}
	return nil
}

// records reads every attempt at every job, as "sacct --duplicates" does.
func records(ctx context.Context, c *client.Client) (all []check.Record, err error) {
	for page, err := range c.History(ctx, api.HistoryRequest{Duplicates: true}) {
		if err != nil {
			return nil, err
		}
		for i := range page.Records {
			job := &page.Records[i].Job
			run := check.Run{Name: job.Spec.Name, Head: job.JobID, JobID: job.JobID, Attempt: job.Restarts, Node: job.NodeList, Exit: job.Exit.Code}
			if job.Array != nil {
				run.Head = job.Array.JobID
				if job.Array.Task != nil {
					run.Task = int(*job.Array.Task)
				}
			}
			all = append(all, check.Record{Run: run, State: job.State})
		}
	}
	return all, nil
}

// saveLog exports the log for "sluice audit --log", since the machines' disks end with the run.
func (d *driver) saveLog() {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if err := execute(d.userCommand(ctx, "sluice", "audit", "export", filepath.Join(d.dir, "log.export"))); err != nil {
		say("the log was not saved: %v", err)
	}
}
