package sacct

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/sieve"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// invent fills nearly all of a value, so that a field that is added later is covered too.
func invent(random *rand.Rand, v reflect.Value) {
	switch n := 1 + random.IntN(2*now); {
	case v.Kind() == reflect.Struct:
		for _, member := range v.Fields() {
			invent(random, member)
		}
	case random.IntN(4) == 0:
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		invent(random, v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		invent(random, v.Index(0))
	case v.Kind() == reflect.String:
		v.SetString(strconv.Itoa(n))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(n).Convert(v.Type()))
	}
}

func inventedRecords() []api.Record {
	random := rand.New(rand.NewPCG(1, 1))
	states := []api.JobState{api.Pending, api.Running, api.Suspended, api.Completing, api.Completed, api.Cancelled, api.Requeued}
	records := make([]api.Record, 200)
	for i := range records {
		invent(random, reflect.ValueOf(&records[i]).Elem())
		job := &records[i].Job
		if job.State = states[i%len(states)]; job.Array != nil {
			job.Array.Tasks = "1-3"
		}
	}
	return records
}

func printed(t *testing.T, o *options, columns []field, record *api.Record) string {
	t.Helper()
	var out strings.Builder
	if err := o.writeRows(accttable.New(&out, columns, o.style), o.viewOf(history(), &o.request), record); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func sifted(t *testing.T, needed []string, record *api.Record) (rest *api.Record) {
	t.Helper()
	keep, err := sieve.For[api.Job](append(needed, "job_id")...)
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := record.MarshalMsg(nil)
	if encoded, err = keep.Within("job").Append(nil, encoded); err == nil {
		rest = new(api.Record)
		_, err = rest.UnmarshalMsg(encoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rest
}

func TestEveryFieldPrintsTheSameFromWhatItNeeds(t *testing.T) {
	records := slices.Concat(history().Records, inventedRecords())
	for _, args := range []string{"", "--array --use-local-uid", "-T -S now-5hours -E now-1hour"} {
		o := parsed(t, "-X -P "+args)
		for _, column := range fields() {
			columns := []field{column}
			needed := o.neededFor(columns)
			for i := 0; needed != nil && i < len(records); i++ {
				whole := records[i].WithoutSteps()
				if got, want := printed(t, o, columns, sifted(t, needed, &records[i])), printed(t, o, columns, &whole); got != want {
					t.Errorf("%s %s: from %q it prints %q, and not %q", args, column.Name, needed, got, want)
					break
				}
			}
		}
	}
}

func TestNeedsAreOfFieldsThatExist(t *testing.T) {
	for name := range needs() {
		if !slices.ContainsFunc(fields(), func(f field) bool { return f.Name == name }) {
			t.Errorf("there is no field %s", name)
		}
	}
}

func TestOnlyListsOfAllocationsAreNarrowed(t *testing.T) {
	for args, want := range map[string]bool{"-X": true, "-X -b": true, "": false, "-X -j 4": false, "-X -o jobid,consumedenergy": false} {
		o := parsed(t, args)
		columns, err := o.columns()
		if needed := o.neededFor(columns); err != nil || (needed != nil) != want {
			t.Errorf("%s: needs %q, %v", args, needed, err)
		}
	}
}
