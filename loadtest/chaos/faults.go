package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

const (
	keeperName   = "sluice-keeper"
	damagedBytes = 16
)

// inject starts a fault, and returns what ends it.
func (d *deployment) inject(ctx context.Context, f fault, target *part) (heal func() error, err error) {
	group := d.parts[f.role]
	switch f.kind {
	case kill:
		target.kill()
		return target.start, nil
	case freeze:
		target.signal(syscall.SIGSTOP)
		return func() error { target.signal(syscall.SIGCONT); return nil }, nil
	case isolate:
		return target.plug, target.unplug()
	case deafen:
		return cut(others(d.parts[roleBus], target), []*part{target})
	case split:
		healOut, errOut := cut([]*part{target}, others(group, target))
		healIn, errIn := cut(others(group, target), []*part{target})
		return func() error { return errors.Join(healOut(), healIn()) }, errors.Join(errOut, errIn)
	case fillDisk:
		return target.freeDisk, target.fillDisk()
	case damage:
		target.kill()
		log, logErr := os.ReadFile(target.logPath)
		block, err := damageLog(target.disk, f.pick)
		return func() error { return refill(ctx, target, block, len(log)) }, errors.Join(logErr, err, target.start())
	case crash:
		// All stop before any dies, or a keeper could see its jobs killed and say so.
		signalAll(target.processes(""), syscall.SIGSTOP)
		target.kill()
		signalAll(target.processes(""), syscall.SIGKILL)
		return target.start, nil
	case hang:
		signalAll(target.processes(""), syscall.SIGSTOP)
		return func() error { signalAll(target.processes(""), syscall.SIGCONT); return nil }, nil
	case killKeeper:
		keepers := target.processes(keeperName)
		if signalAll(keepers, syscall.SIGKILL); len(keepers) == 0 {
			return nil, errors.New("the node has no keeper")
		}
		return func() error { return nil }, nil
	case killAll:
		for _, p := range group {
			p.kill()
		}
		return func() error { return each(group, (*part).start) }, nil
	case fillAll:
		return func() error { return each(group, (*part).freeDisk) }, each(group, (*part).fillDisk)
	}
	return nil, fmt.Errorf("unknown kind of fault %q", f.kind)
}

func each(parts []*part, do func(*part) error) (err error) {
	for _, p := range parts {
		err = errors.Join(err, do(p))
	}
	return err
}

func others(parts []*part, but *part) []*part {
	return slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p == but })
}

// cut drops packets in one direction. Requests then still arrive, and their answers do not.
func cut(senders, receivers []*part) (heal func() error, err error) {
	everyPair := func(change func(from, to *machine) error) error {
		return each(senders, func(from *part) error {
			return each(receivers, func(to *part) error { return change(from.machine, to.machine) })
		})
	}
	return func() error { return everyPair((*machine).reroute) }, everyPair((*machine).misroute)
}

// damageLog inverts a few bytes in one of the files in which a bus server keeps the log.
func damageLog(disk string, pick int) (block string, err error) {
	var blocks []string
	err = filepath.Walk(disk, func(path string, info os.FileInfo, err error) error {
		if err == nil && filepath.Ext(path) == ".blk" && filepath.Base(filepath.Dir(filepath.Dir(path))) == eventlog.StreamName && info.Size() > damagedBytes {
			blocks = append(blocks, path)
		}
		return err
	})
	if err != nil || len(blocks) == 0 {
		return "", errors.Join(fmt.Errorf("found no block of the log in %s", disk), err)
	}
	random := rand.New(rand.NewPCG(uint64(pick), 0))
	path := blocks[random.IntN(len(blocks))]
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	at := random.IntN(len(data) - damagedBytes)
	for i := range damagedBytes {
		data[at+i] ^= 0xff
	}
	return path, os.WriteFile(path, data, 0o600)
}

// refill does what an administrator is told to, once the server has named the damaged block.
func refill(ctx context.Context, server *part, block string, logged int) error {
	err := eventually(ctx, failoverPatience, func() error {
		log, err := os.ReadFile(server.logPath)
		if err == nil && !bytes.Contains(log[logged:], []byte(block)) {
			return fmt.Errorf("%s has not reported the damage to %s", server.name, block)
		}
		return err
	})
	if err != nil {
		return err
	}
	server.kill()
	return errors.Join(os.RemoveAll(filepath.Join(statedir.Dir(server.disk).Bus(), "jetstream")), server.start())
}
