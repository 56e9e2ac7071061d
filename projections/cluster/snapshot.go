package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/packcheck"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/taskset"
)

// snapshotFormat is the version of a snapshot: the MessagePack array [format, head, job..., answer...].
const snapshotFormat = 1

// Snapshot encodes the state. Equal states give equal bytes.
func (s *State) Snapshot() ([]byte, error) {
	head := snapshotHead{
		Position: s.Position, Config: *s.Config(), ConfigDigest: s.ConfigDigest, Nodes: s.Nodes, Counts: s.Counts,
		NextJobID: s.nextJobID, Jobs: s.jobs.Len(), Answers: len(s.answers.order),
		Version: s.Version, PayloadsSealed: s.PayloadsSealed, OrderOffset: s.orderOffset,
		Accounts: s.Book().Records(), LastAssociationID: s.Book().LastAssociationID, LastQOSID: s.Book().LastQOSID,
		Usage: s.ledger.Save(), RankedAt: s.rankedAt, RunTimes: s.savedRunTimes(), Issued: s.issued,
		Reservations: s.reservationRecords(), LastReservationID: s.lastReservationID,
		Revocations: s.revocations, Presets: s.presets,
	}
	for _, name := range slices.Sorted(maps.Keys(s.Writers)) {
		head.Writers = append(head.Writers, savedWriter{name, s.Writers[name]})
	}
	data := msgp.AppendUint(msgp.AppendArrayHeader(nil, uint32(2+head.Jobs+head.Answers)), snapshotFormat)
	data, err := head.MarshalMsg(data)
	previous := &Job{}
	for job := range s.Jobs() {
		if err == nil {
			data, err = save(job, previous).MarshalMsg(data)
		}
		previous = job
	}
	for i := 0; err == nil && i < head.Answers; i++ {
		data, err = s.answers.order[i].MarshalMsg(data)
	}
	return data, err
}

func save(job, previous *Job) *savedJob {
	saved := &savedJob{Job: job, InArray: job.Array != nil}
	if previous.Owner == nil || *job.Owner != *previous.Owner {
		saved.Owner = job.Owner
	}
	if job.Spec != previous.Spec && !reflect.DeepEqual(job.Spec, previous.Spec) {
		saved.Spec = job.Spec
	}
	if job.Tasks != nil {
		saved.Tasks = job.Tasks.String()
	}
	if array := job.Array; array != nil && array != previous.Array {
		saved.Array = &savedArray{array, array.indices.String(), array.succeeded.String(), array.failed.String()}
	}
	return saved
}

// Restore reads a snapshot. Folding the frames after it gives what folding all of them would.
func Restore(data []byte) (*State, error) {
	if err := packcheck.Whole(data); err != nil {
		return nil, fmt.Errorf("not a snapshot: %w", err)
	}
	var format uint
	_, data, err := msgp.ReadArrayHeaderBytes(data)
	if err == nil {
		format, data, err = msgp.ReadUintBytes(data)
	}
	if err == nil && format != snapshotFormat {
		err = fmt.Errorf("format %d: %w", format, events.ErrNewerFormat)
	}
	s := New()
	if err == nil {
		err = s.restore(data)
	}
	if err != nil {
		return nil, fmt.Errorf("snapshot: %w", err)
	}
	return s, nil
}

func (s *State) restore(data []byte) (err error) {
	var head snapshotHead
	if data, err = head.UnmarshalMsg(data); err != nil {
		return err
	}
	if err := events.CheckVersion(head.Version); err != nil {
		return err
	}
	if len(head.Nodes) != len(head.Config.Nodes) || slices.Contains(head.Nodes, nil) {
		return errors.New("its nodes are not those of its configuration")
	}
	s.install(&head.Config, head.Nodes)
	s.Position, s.ConfigDigest, s.nextJobID = head.Position, head.ConfigDigest, head.NextJobID
	s.Version, s.PayloadsSealed, s.orderOffset = head.Version, head.PayloadsSealed, head.OrderOffset
	for _, writer := range head.Writers {
		s.Writers[writer.Name] = writer.Last
	}
	s.issued, s.lastReservationID = head.Issued, head.LastReservationID
	s.revocations, s.presets = head.Revocations, head.Presets
	s.lookUpReservations(head.Reservations)
	for _, saved := range head.RunTimes {
		s.runTimes[saved.User] = saved.Seconds
	}
	previous := &Job{}
	for range head.Jobs {
		var saved savedJob
		if data, err = saved.UnmarshalMsg(data); err != nil {
			return err
		}
		if err := s.load(&saved, previous); err != nil {
			return err
		}
		previous = saved.Job
	}
	for range head.Answers {
		var answer answered
		if data, err = answer.UnmarshalMsg(data); err != nil {
			return err
		}
		s.answers.add(answer)
	}
	book := policy.BookOf(&head.Accounts)
	book.LastAssociationID, book.LastQOSID, s.rankedAt = head.LastAssociationID, head.LastQOSID, head.RankedAt
	s.openLedger(book, head.Usage)
	for job := range s.Jobs() {
		s.watchDependencies(job)
		s.fileByName(job)
		s.touch(job)
	}
	s.Counts = head.Counts
	s.settle()
	s.changes = Changes{}
	return nil
}

func (s *State) load(saved *savedJob, previous *Job) (err error) {
	job := saved.Job
	if job == nil {
		return errors.New("a job is missing")
	}
	job.Owner, job.Spec = cmp.Or(saved.Owner, previous.Owner), cmp.Or(saved.Spec, previous.Spec)
	if saved.InArray {
		job.Array = previous.Array
	}
	if saved.Array != nil {
		if job.Array, err = saved.Array.open(); err != nil {
			return err
		}
		s.arrays[job.Array.ID] = job.Array
	}
	if job.Owner == nil || job.Spec == nil || saved.InArray != (job.Array != nil) || job.Active() && job.Run == nil ||
		job.Run != nil && (len(job.Run.Shares) == 0 || slices.Contains(job.Run.Steps, nil)) {
		return fmt.Errorf("job %d is incomplete", job.ID)
	}
	if array := job.Array; array != nil {
		if saved.Tasks != "" {
			if job.Tasks, err = taskset.Parse(saved.Tasks); err != nil {
				return err
			}
			array.groups = append(array.groups, job)
		}
		array.records++
		array.tally(job, +1)
	}
	if job.Active() {
		s.occupy(job, +1)
	}
	if job.Run != nil {
		job.Run.indexSteps()
	}
	s.jobs.Load(job.ID, job)
	return nil
}

func (saved *savedArray) open() (*Array, error) {
	indices, indicesErr := taskset.Parse(saved.Indices)
	succeeded, succeededErr := taskset.Parse(saved.Succeeded)
	failed, failedErr := taskset.Parse(saved.Failed)
	if err := errors.Join(indicesErr, succeededErr, failedErr); err != nil || saved.Array == nil {
		return nil, errors.Join(errors.New("an array is incomplete"), err)
	}
	saved.Array.indices = indices
	saved.Array.succeeded.AddAll(succeeded)
	saved.Array.failed.AddAll(failed)
	return saved.Array, nil
}
