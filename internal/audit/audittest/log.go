// Package audittest writes logs by hand, as no service would.
package audittest

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const conf = `ClusterName=test
SelectTypeParameters=CR_CPU_Memory
Licenses=solver:1
NodeName=n[1-2] CPUs=4 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
`

// startUnix is the time of frame 0. Frames come a second apart.
const startUnix = 1_800_000_000

// TimeOf is the time of a frame.
func TimeOf(seq uint64) time.Time { return time.Unix(startUnix+int64(seq), 0) }

// Log is a log in the making. The zero value is empty.
type Log struct {
	Frames []events.Stored
	Head   events.Position
}

// New returns a log whose first frame configures n1 and n2, with 4 CPUs and 1000 MiB each, and one licence.
func New(t testing.TB) *Log {
	t.Helper()
	config, err := slurmconf.Parse(conf)
	if err != nil {
		t.Fatal(err)
	}
	return new(Log).Add(&events.Configured{Config: *config, Digest: "test"})
}

// Add appends a frame, from a writer that has seen all before it.
func (l *Log) Add(facts ...events.Event) *Log { return l.AddAs(func(*events.Header) {}, facts...) }

// AddAs is Add with a change to the header.
func (l *Log) AddAs(change func(*events.Header), facts ...events.Event) *Log {
	seq := l.Head.Seq + 1
	header := events.Header{Writer: events.Scheduling, Term: 1, Instance: "a", Serial: seq, Seen: l.Head.Seq, SeenHash: l.Head.Hash}
	change(&header)
	var builder events.Builder
	builder.Add(facts...)
	stored := events.Stored{Seq: seq, Nanos: TimeOf(seq).UnixNano(), Data: builder.Encode(header)}
	l.Frames, l.Head = append(l.Frames, stored), l.Head.After(stored)
	return l
}

// Export returns the frames as an export, whose own hashes are right whatever the frames hold.
func Export(t testing.TB, frames []events.Stored) []byte {
	t.Helper()
	var file bytes.Buffer
	var err error
	exporter := audit.NewExporter(&file)
	for _, frame := range frames {
		err = errors.Join(err, exporter.Add(frame))
	}
	if err := errors.Join(err, exporter.Finish(exporter.Position().Nanos)); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// Submit is the submission of a small job.
func Submit(id uint64, user string) *events.JobSubmitted {
	spec := api.JobSpec{Name: "job", Partitions: []string{"main"}, TimeLimit: 10}
	spec.Resources = api.Resources{MinNodes: 1, MaxNodes: 1, Tasks: 1, CPUsPerTask: 1, MemPerNode: 1}
	return &events.JobSubmitted{Job: id, Owner: api.Owner{User: user}, Spec: spec}
}

// Allocate gives a job CPUs on one node.
func Allocate(id uint64, node string, cpus int) *events.JobAllocated {
	return &events.JobAllocated{Job: id, Partition: "main", Shares: []api.Share{{Node: node, CPUs: cpus, Mem: 1}}}
}

// Finish completes a job.
func Finish(id uint64) *events.JobFinished { return &events.JobFinished{Job: id, State: api.Completed} }
