package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/packcheck"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// snapshotFormat is the version of a snapshot: the MessagePack array [format, head, job..., answer...].
const snapshotFormat = 1

// Snapshot encodes the state. Equal states give equal bytes.
func (s *State) Snapshot() ([]byte, error) {
	var data bytes.Buffer
	err := s.WriteSnapshot(&data)
	return data.Bytes(), err
}

// WriteSnapshot is Snapshot, a record at a time.
func (s *State) WriteSnapshot(to io.Writer) (err error) {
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
	write := func(record msgp.Marshaler) {
		if err == nil {
			data, err = record.MarshalMsg(data)
		}
		if err == nil {
			_, err = to.Write(data)
		}
		data = data[:0]
	}
	write(&head)
	previous, saved, spec := &Job{}, new(savedJob), new(api.JobSpec)
	for job := range s.Jobs() {
		*saved, previous = save(job, previous, spec), job
		write(saved)
	}
	for i := range s.answers.order {
		write(&s.answers.order[i])
	}
	return err
}

// save uses spec as scratch.
func save(job, previous *Job, spec *api.JobSpec) savedJob {
	saved := savedJob{Job: job, InArray: job.Array != nil}
	if previous.Owner == nil || *job.Owner != *previous.Owner {
		saved.Owner = job.Owner
	}
	if previous.Spec == nil || !job.Spec.equal(previous.Spec) {
		*spec, saved.Spec = job.Spec.Whole(), spec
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
func Restore(data []byte) (*State, error) { return ReadSnapshot(bytes.NewReader(data), nil) }

// ReadSnapshot is Restore, a record at a time. The lender may be nil.
func ReadSnapshot(from io.Reader, lender Lender) (*State, error) {
	records, count, err := packcheck.OpenStream(from)
	var first []byte
	if err == nil {
		first, err = records.Next()
	}
	if err != nil {
		return nil, fmt.Errorf("not a snapshot: %w", err)
	}
	format, _, err := msgp.ReadUintBytes(first)
	if err == nil && format != snapshotFormat {
		err = fmt.Errorf("format %d: %w", format, events.ErrNewerFormat)
	}
	s := NewBeside(lender)
	if err == nil {
		err = s.restore(records, int(count))
	}
	if err != nil {
		return nil, fmt.Errorf("snapshot: %w", err)
	}
	return s, nil
}

func (s *State) restore(records *packcheck.Stream, count int) error {
	var head snapshotHead
	if err := records.Decode(&head); err != nil {
		return err
	}
	if err := events.CheckVersion(head.Version); err != nil {
		return err
	}
	if count != 2+head.Jobs+head.Answers {
		return errors.New("it does not have the records that its head counts")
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
		if err := records.Decode(&saved); err != nil {
			return err
		}
		if err := s.load(&saved, previous); err != nil {
			return err
		}
		previous = saved.Job
	}
	for range head.Answers {
		var answer answered
		if err := records.Decode(&answer); err != nil {
			return err
		}
		s.answers.add(answer)
	}
	if err := records.End(); err != nil {
		return err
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
	s.changes, s.dirty = Changes{}, nil
	return nil
}

func (s *State) load(saved *savedJob, previous *Job) (err error) {
	job := saved.Job
	if job == nil {
		return errors.New("a job is missing")
	}
	if job.Owner = previous.Owner; saved.Owner != nil {
		job.Owner = s.pool.owner(saved.Owner)
	}
	if job.Spec = previous.Spec; saved.Spec != nil {
		job.Spec = s.pool.spec(job.ID, saved.Spec)
	}
	s.pool.sharePayloads(job)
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
