package submission

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const script = "#!/bin/sh\necho secret"

type fixture struct {
	t     *testing.T
	state *cluster.State
	chain *events.Chain
	log   []byte
}

func newFixture(t *testing.T) *fixture {
	config, err := slurmconf.Parse("ClusterName=t\nFirstJobId=10\nMaxJobCount=5000\nNodeName=n\nPartitionName=p Nodes=n Default=YES")
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t, state: cluster.New(), chain: events.NewChain(events.Position{})}
	round := writer.NewRound(f.state)
	round.Add(&events.Configured{Config: *config, Digest: "d"})
	f.commit(round)
	return f
}

func (f *fixture) commit(round *writer.Round) {
	data := round.Frame(events.Header{})
	entry, err := f.chain.Next(events.Stored{Seq: f.state.Seq + 1, Nanos: 1e18, Data: data})
	if err != nil {
		f.t.Fatal(err)
	}
	f.state.Apply(entry)
	f.log = append(f.log, data...)
	round.Settle(nil)
}

// outcome is each job's id or error code, or the code for the whole request.
type outcome []any

func (o *outcome) Refuse(err error) { *o = append(*o, err.(*api.Error).Code) } //nolint:errorlint // A refusal is never wrapped.

func (o *outcome) Reply(reply rpc.Message) {
	for _, result := range reply.(*api.SubmitReply).Results {
		if result.Error != nil {
			*o = append(*o, result.Error.Code)
		} else {
			*o = append(*o, int(result.JobID))
		}
	}
}

func (f *fixture) expect(user, key string, jobs []api.JobRequest, want ...any) {
	f.t.Helper()
	var got outcome
	from := Submitter{Hasher: payloads.NewHasher(nil, user)}
	from.User, from.UID, from.Home = user, 1000, "/"
	request := writer.Request{RequestKey: events.RequestKey{User: user, Key: key}, Responder: &got}
	round := writer.NewRound(f.state)
	left := Decide(f.state, time.Unix(1e9, 0), round, []*Submission{Check(request, &api.SubmitRequest{Jobs: jobs}, from, f.state.Rules(), time.Unix(1e9, 0))}, nil)
	if f.commit(round); len(left) > 0 || !reflect.DeepEqual([]any(got), want) {
		f.t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachJobIsTakenOrRefusedOnItsOwn(t *testing.T) {
	f := newFixture(t)
	f.expect("ann", "", []api.JobRequest{
		{Script: script, Array: "1-3", Env: []string{"TOKEN=secret"}},
		{Script: script, Partition: "nowhere"},
		{Script: script, Dependency: "afterok:10"},
		{Script: script, Dependency: "afterany:14"},
		{Script: script, GID: "0"},
	}, 10, api.CodeInvalidPartition, 13, api.CodeInvalidDependency, api.CodeInvalidUser)
	if strings.Contains(string(f.log), "secret") {
		t.Error("a script or an environment is in the log")
	}
}

func TestAKeyBelongsToItsUser(t *testing.T) {
	f, one := newFixture(t), []api.JobRequest{{Script: script}}
	f.expect("ann", "k", one, 10)
	f.expect("ann", "k", one, 10)
	f.expect("bob", "k", one, 11)
	f.expect("ann", "", one, 12)
}

func TestMaxJobCountCountsTasks(t *testing.T) {
	thousand := api.JobRequest{Script: script, Array: "1-1000"}
	newFixture(t).expect("ann", "", []api.JobRequest{thousand, thousand, thousand, thousand, thousand, {Script: script}},
		10, 1010, 2010, 3010, 4010, api.CodeTooManyJobs)
}

func TestARequestTooLargeForAFrameLeavesNoTrace(t *testing.T) {
	f := newFixture(t)
	wordy := make([]api.JobRequest, 50)
	for i := range wordy {
		wordy[i] = api.JobRequest{Script: script, Args: []string{strings.Repeat("x", 100<<10), strings.Repeat("y", 100<<10)}}
	}
	f.expect("ann", "k", wordy, api.CodeTooLarge)
	f.expect("ann", "k", wordy[:1], 10)
}
