// Package check judges a fault run. It compares three accounts that are gathered apart: what clients
// were told, what the jobs' scripts wrote when they ran, and what accounting says. It does no I/O.
package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Submission is a job or an array that a client sent, perhaps many times, always under one key.
type Submission struct {
	// Name is the job's name, which no other submission has.
	Name string
	// Tasks is the size of an array with indices from 0, and 1 for a separate job.
	Tasks int
	// Acks has the id from each answer. Without any, the job may or may not exist.
	Acks []uint64
}

// Run is one attempt at a job, or at one task of an array.
type Run struct {
	Name string
	// Head is the id that the submission got: the array's, or else the same as JobID.
	Head    uint64
	JobID   uint64
	Task    int
	Attempt int
	Node    string
	// Exit is the script's exit code. In a mark, it is the one that the script is going to use.
	Exit int
}

// Record is accounting's view of a run.
type Record struct {
	Run
	State api.JobState
}

// Evidence is all that is known once the cluster has healed and its queue is empty.
type Evidence struct {
	Submissions []Submission
	// Marks has a run for each time that a script started.
	Marks   []Run
	Records []Record
}

// Kind names a broken promise.
type Kind string

// The kinds of discrepancy.
const (
	Lost         Kind = "job lost"
	KeyRepeated  Kind = "one key made two jobs"
	IDReused     Kind = "two jobs have one id"
	StartedTwice Kind = "run started twice"
	Unrequested  Kind = "job that nobody submitted"
	Misrecorded  Kind = "accounting differs from the marks"
)

// Discrepancy is one place where the accounts disagree.
type Discrepancy struct {
	Kind   Kind
	Job    string
	Detail string
}

func (d Discrepancy) String() string { return fmt.Sprintf("%s: %s: %s", d.Kind, d.Job, d.Detail) }

// history is the evidence about one job, or one task of an array.
type history struct {
	marks   []Run
	records []Record
}

type task struct {
	name  string
	index int
}

type judge struct {
	histories map[task]*history
	// heads has the ids under which each name was seen, and owners the tasks that have each id.
	heads  map[string][]uint64
	owners map[uint64][]task
	found  []Discrepancy
}

// Compare returns every discrepancy, in an order that depends only on the evidence.
func Compare(evidence Evidence) []Discrepancy {
	j := judge{histories: map[task]*history{}, heads: map[string][]uint64{}, owners: map[uint64][]task{}}
	for _, mark := range evidence.Marks {
		h := j.file(mark)
		h.marks = append(h.marks, mark)
	}
	for _, record := range evidence.Records {
		h := j.file(record.Run)
		h.records = append(h.records, record)
	}
	for _, submission := range evidence.Submissions {
		j.submission(submission)
	}
	byName := func(a, b task) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.index, b.index)) }
	for _, t := range slices.SortedFunc(maps.Keys(j.histories), byName) {
		j.report(Unrequested, t, "it has %d marks and %d records", len(j.histories[t].marks), len(j.histories[t].records))
	}
	return j.found
}

func (j *judge) report(kind Kind, t task, format string, args ...any) {
	j.found = append(j.found, Discrepancy{kind, fmt.Sprintf("%s[%d]", t.name, t.index), fmt.Sprintf(format, args...)})
}

func (j *judge) file(run Run) *history {
	t := task{run.Name, run.Task}
	j.sawHead(run.Name, run.Head)
	if owners := j.owners[run.JobID]; !slices.Contains(owners, t) {
		if len(owners) > 0 {
			j.report(IDReused, t, "id %d also belongs to %s[%d]", run.JobID, owners[0].name, owners[0].index)
		}
		j.owners[run.JobID] = append(owners, t)
	}
	if j.histories[t] == nil {
		j.histories[t] = new(history)
	}
	return j.histories[t]
}

func (j *judge) sawHead(name string, id uint64) {
	if !slices.Contains(j.heads[name], id) {
		j.heads[name] = append(j.heads[name], id)
	}
}

// submission takes its tasks out of histories, so that what stays there was never submitted.
func (j *judge) submission(s Submission) {
	for _, id := range s.Acks {
		j.sawHead(s.Name, id)
	}
	heads := j.heads[s.Name]
	if len(heads) > 1 {
		j.report(KeyRepeated, task{name: s.Name}, "it is known as %v, and was acknowledged as %v", heads, s.Acks)
	}
	for index := range s.Tasks {
		t := task{s.Name, index}
		h := j.histories[t]
		delete(j.histories, t)
		switch {
		case len(heads) != 1: // It was never accepted, or its runs are those of two jobs.
		case h == nil:
			j.report(Lost, t, "job %d has no mark and no record", heads[0])
		default:
			j.matchMarks(t, h)
			j.matchRecords(t, h)
		}
	}
}

// matchMarks checks that each run started once, and where accounting says.
func (j *judge) matchMarks(t task, h *history) {
	for i, mark := range h.marks {
		if first := slices.IndexFunc(h.marks, attempt(mark.Attempt)); first != i {
			j.report(StartedTwice, t, "%+v and %+v", h.marks[first], mark)
			continue
		}
		at := slices.IndexFunc(h.records, func(r Record) bool { return r.Attempt == mark.Attempt })
		if at < 0 {
			j.report(Misrecorded, t, "no record of %+v", mark)
			continue
		}
		record := h.records[at]
		if record.State == api.NodeFail {
			mark.Exit = record.Exit // The node was given up, so nobody heard how the script ended.
		}
		if record.Run != mark || record.State != api.NodeFail && record.State != outcome(mark) {
			j.report(Misrecorded, t, "the mark is %+v and the record %+v", mark, record)
		}
	}
}

// matchRecords checks that the job ran to its end once, and before that only on nodes that failed.
func (j *judge) matchRecords(t task, h *history) {
	slices.SortStableFunc(h.records, func(a, b Record) int { return cmp.Compare(a.Attempt, b.Attempt) })
	for i, record := range h.records {
		last := i == len(h.records)-1
		switch {
		case record.Attempt != i:
			j.report(Misrecorded, t, "record %d is of attempt %d", i, record.Attempt)
			return
		case !last && record.State != api.NodeFail:
			j.report(StartedTwice, t, "it got another run after %+v", record)
		case last && (record.State == api.NodeFail || !slices.ContainsFunc(h.marks, attempt(i))):
			j.report(Lost, t, "its script never ran to an end; the last record is %+v", record)
		}
	}
}

func attempt(number int) func(Run) bool { return func(r Run) bool { return r.Attempt == number } }

func outcome(mark Run) api.JobState {
	if mark.Exit != 0 {
		return api.Failed
	}
	return api.Completed
}
