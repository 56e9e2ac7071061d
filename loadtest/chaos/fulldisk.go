package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// tryFullDisk fills every bus server's disk. sbatch must then say why it fails, and must work again
// once there is space, with no help from an administrator.
func (d *driver) tryFullDisk(ctx context.Context) error {
	var freed time.Time
	heal, err := d.inject(ctx, fault{card: card{roleBus, fillAll}}, nil)
	if err == nil {
		err = errors.Join(d.awaitRefusal(ctx), heal())
		freed = time.Now()
	}
	if err == nil {
		err = firstSuccess(ctx, func(ctx context.Context) error { return d.probe(ctx, roleNode) })
	}
	if err != nil {
		return fmt.Errorf("full disk: %w", err)
	}
	say("full disk: a new job had run %.1f s after space returned", time.Since(freed).Seconds())
	return d.awaitWhole(ctx, roleBus)
}

// awaitRefusal submits until a job is refused. The first few fit in blocks that are partly used.
func (d *driver) awaitRefusal(ctx context.Context) error {
	var refusal error
	err := eventually(ctx, failoverPatience, func() error {
		if refusal = d.sbatch(ctx); refusal == nil {
			return errors.New("sbatch still succeeds")
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !strings.Contains(refusal.Error(), "is full") {
		return fmt.Errorf("the refusal does not name its cause: %w", refusal)
	}
	say("full disk: %v", refusal)
	return nil
}
