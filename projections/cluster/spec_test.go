package cluster

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestASpecComesBackAsItWasGiven(t *testing.T) {
	var full api.JobSpec
	golden.Fill(&full)
	specs := []api.JobSpec{{}, {Args: []string{""}}, {Args: []string{"", "\x00\xff", ""}}, {Name: strings.Repeat("n", 70_000), Error: "e"}}
	for i := range reflect.TypeFor[api.JobSpec]().NumField() {
		lacking := full
		reflect.ValueOf(&lacking).Elem().Field(i).SetZero()
		specs = append(specs, full, lacking)
	}
	// Each is offered the one before it, by the lender and by the pool.
	var kept []*Spec
	last := new(Spec{Terms: &Terms{Nice: 1}})
	p := newPool(func(uint64) *Spec { return last })
	for i := range specs {
		last = p.spec(1, &specs[i])
		kept = append(kept, last)
	}
	for i, spec := range kept {
		if got := spec.Whole(); !reflect.DeepEqual(got, specs[i]) || spec.Name != got.Name {
			t.Errorf("%+v\ncame back as\n%+v", specs[i], got)
		}
	}
}

func TestSpecHidesWhatTermsLack(t *testing.T) {
	var full api.JobSpec
	golden.Fill(&full)
	for field, value := range reflect.ValueOf(*newPool(nil).spec(1, &full).Terms).Fields() {
		if seen, _ := reflect.TypeFor[Spec]().FieldByName(field.Name); value.IsZero() != (len(seen.Index) == 1) {
			t.Errorf("Spec must have a field %s of its own exactly if Terms do not keep it", field.Name)
		}
	}
}

func TestAPoolIsBounded(t *testing.T) {
	p := newPool(nil)
	for i := range 2 * maxPooledOwners {
		p.owner(&api.Owner{UID: uint32(i)})
		p.spec(1, &api.JobSpec{Nice: i, Account: strings.Repeat("a", 100)})
	}
	if len(p.owners) > maxPooledOwners || len(p.terms) > maxPooledBytes/100 {
		t.Errorf("it has %d owners and %d terms", len(p.owners), len(p.terms))
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAWaitingJobTakesLittleMemory(t *testing.T) {
	const jobs, firstBytes, secondBytes = 20_000, 650, 450
	bytesEach := func(state *State) int {
		before := liveBytes()
		write := func(event events.Event) {
			state.Apply(&events.Entry{Position: events.Position{Seq: state.Seq + 1, Nanos: 1e18}, Frame: &events.Frame{Events: []events.Event{event}}})
		}
		write(logtest.Configured(300))
		for id := range uint64(jobs) {
			job := logtest.Submitted(id + 1)
			job.Spec.Name, job.Spec.Args, job.Spec.TimeLimit = fmt.Sprint("sample", id), []string{fmt.Sprint(id, ".fastq")}, 1+int(id%50)
			write(job)
		}
		return (liveBytes() - before) / jobs
	}
	first := New()
	second := NewBeside(func(id uint64) *Spec { return first.Job(id).Spec })
	if one, other := bytesEach(first), bytesEach(second); one > firstBytes || other > secondBytes || second.QueueLength() != jobs {
		t.Errorf("each of %d jobs takes %d bytes in one fold, and %d in a second", second.QueueLength(), one, other)
	}
	runtime.KeepAlive(first)
}
