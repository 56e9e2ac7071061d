package keeper

import (
	"errors"
	"log/slog"
	"os"
	"syscall"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/agent/journal"
	"github.com/sluice-hpc/sluice/agent/proctree"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// ledger holds the outcomes of tasks, on disk, until the agent has no more use for them.
type ledger struct {
	path    string
	journal *journal.Journal
	// epoch is also the brand on this keeper's processes.
	epoch uint64
	spool string
	clean bool
	ended map[ID]nodeapi.RunEnd

	unwritten record
	unsynced  bool
}

// recoverLedger reads what the last keeper left. If that one did not exit cleanly, its processes are
// killed, since their exit statuses can no longer be had, and a new epoch begins.
func recoverLedger(path string, log *slog.Logger) (*ledger, error) {
	records, err := journal.Read[record](path)
	if errors.Is(err, journal.ErrDamaged) {
		// Outcomes are synced late, so a power cut can leave a gap. Those after it count as lost.
		log.Warn("some outcomes could not be read", "error", err)
	} else if err != nil {
		return nil, err
	}
	l := &ledger{path: path, epoch: proctree.NewBrand(), ended: map[ID]nodeapi.RunEnd{}}
	for _, r := range records {
		for _, outcome := range r.Ended {
			l.ended[outcome.ID] = outcome.End
		}
		for _, id := range r.Forgotten {
			delete(l.ended, id)
		}
	}
	if len(records) == 0 {
		return l, nil
	}
	last := records[0]
	if last.Clean {
		l.epoch = last.Epoch
		return l, nil
	}
	survivors := proctree.Sweep(last.Epoch, sweepPatience)
	log.Warn("the last keeper did not exit cleanly, so its running jobs are lost", "unkillable", survivors)
	// After a reboot, someone else may have taken the name of a spool in a temporary folder.
	if info, err := os.Lstat(last.Spool); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
		if err := os.RemoveAll(last.Spool); err != nil {
			log.Warn("the last keeper's spool stays", "error", err)
		}
	}
	return l, nil
}

// open records that a keeper is at work. No task may start before that.
func (l *ledger) open(spool string) (err error) {
	l.spool = spool
	l.journal, err = journal.Create(l.path, func() msgp.Marshaler {
		return &record{Epoch: l.epoch, Spool: l.spool, Clean: l.clean, Ended: l.outcomes()}
	})
	return err
}

func (l *ledger) outcomes() []Outcome {
	outcomes := make([]Outcome, 0, len(l.ended))
	for id, end := range l.ended {
		outcomes = append(outcomes, Outcome{ID: id, End: end})
	}
	return outcomes
}

func (l *ledger) add(outcome Outcome) {
	l.ended[outcome.ID] = outcome.End
	l.unwritten.Ended = append(l.unwritten.Ended, outcome)
}

func (l *ledger) forget(id ID) {
	delete(l.ended, id)
	l.unwritten.Forgotten = append(l.unwritten.Forgotten, id)
}

// write records the changes since the last call, and returns the new outcomes.
func (l *ledger) write() ([]Outcome, error) {
	changes := l.unwritten
	if len(changes.Ended)+len(changes.Forgotten) == 0 {
		return nil, nil
	}
	l.unwritten, l.unsynced = record{}, true
	return changes.Ended, l.journal.Append(&changes)
}

func (l *ledger) sync() error {
	if !l.unsynced {
		return nil
	}
	l.unsynced = false
	return l.journal.Sync()
}

// close lets the next keeper carry on the epoch.
func (l *ledger) close() error {
	l.clean = true
	err := l.journal.Compact()
	if errors.Is(err, os.ErrNotExist) {
		err = nil // The state folder was removed.
	}
	return errors.Join(err, l.journal.Close())
}
