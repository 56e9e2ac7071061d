package client_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

func startCluster(t *testing.T) (context.Context, *clustertest.Cluster, *client.Client) {
	t.Helper()
	t.Parallel()
	cluster := clustertest.Start(t, clustertest.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	c := must(client.Connect(ctx, client.WithEnv(cluster.Getenv), client.WithRetry(time.Minute)))
	t.Cleanup(c.Close)
	return ctx, cluster, c
}

func job(commands string) api.JobRequest {
	return api.JobRequest{Script: "#!/bin/sh\n" + commands, Chdir: os.TempDir(), Output: os.DevNull}
}

func heldJob() api.JobRequest {
	held := job("exit 3")
	held.Hold = true
	return held
}

func submit(ctx context.Context, t *testing.T, c *client.Client, request api.JobRequest) (uint64, api.JobFilter) {
	t.Helper()
	result := must(c.Submit(ctx, request))[0]
	if result.Error != nil {
		t.Fatal(result.Error)
	}
	return result.JobID, api.JobFilter{IDs: []api.Value{api.Value(strconv.FormatUint(result.JobID, 10))}}
}

func TestWaitReturnsEveryTaskOfAnArray(t *testing.T) {
	ctx, _, c := startCluster(t)
	array := job("exit $SLURM_ARRAY_TASK_ID")
	array.Array = "0-3%2"
	id, _ := submit(ctx, t, c, array)
	var codes []int
	for _, task := range must(c.Wait(ctx, id)) {
		codes = append(codes, task.Exit.Code)
	}
	if slices.Sort(codes); !slices.Equal(codes, []int{0, 1, 2, 3}) {
		t.Errorf("got the exit codes %v", codes)
	}
	if _, err := c.Wait(ctx, 999); !api.HasCode(err, api.CodeInvalidJobID) {
		t.Errorf("an unknown job: got %v", err)
	}
}

func TestSkimJobsLeavesNothingOfOnePageInTheNext(t *testing.T) {
	ctx, _, c := startCluster(t)
	jobs := make([]api.JobRequest, 1000)
	for i := range jobs {
		if jobs[i] = heldJob(); i%7 != 0 {
			jobs[i].Comment = strings.Repeat("c", 1000) // Long enough to make several pages.
		}
	}
	must(c.Submit(ctx, jobs...))
	pages, seen := 0, 0
	for page, err := range c.SkimJobs(ctx, api.JobsRequest{}) {
		for _, job := range must(page, err).Jobs {
			if got, want := job.Spec.Comment, jobs[seen].Comment; got != want {
				t.Fatalf("job %d has a comment of %d bytes, want %d", job.JobID, len(got), len(want))
			}
			seen++
		}
		pages++
	}
	if pages < 2 || seen != len(jobs) {
		t.Errorf("got %d jobs in %d pages", seen, pages)
	}
}

func TestCallsAndKeysSurviveACrash(t *testing.T) {
	ctx, cluster, c := startCluster(t)
	id, filter := submit(ctx, t, c, heldJob())
	keyed := &api.SubmitRequest{Key: "once", Jobs: []api.JobRequest{heldJob()}}
	var first, again api.SubmitReply
	if err := c.Call(ctx, api.OpSubmit, keyed, &first); err != nil {
		t.Fatal(err)
	}
	var ended []api.Job
	waited, resent := make(chan error, 1), make(chan error, 1)
	go func() {
		var err error
		ended, err = c.Wait(ctx, id)
		waited <- err
	}()

	cluster.Crash()
	go func() { resent <- c.Call(ctx, api.OpSubmit, keyed, &again) }()
	cluster.Up()

	if err := receive(t, resent); err != nil || again.Results[0].JobID != first.Results[0].JobID {
		t.Errorf("the same key got %+v and then %+v, %v", first, again, err)
	}
	must(c.Control(ctx, api.ControlRequest{Action: api.Release, Filter: filter}))
	if err := receive(t, waited); err != nil || len(ended) != 1 || ended[0].Exit.Code != 3 {
		t.Errorf("Wait got %+v, %v", ended, err)
	}
}

func TestManyJobsGoInBatchesAndComeBackInPages(t *testing.T) {
	ctx, _, c := startCluster(t)
	// Either kind, taken together, is too much for one message.
	wordy, large := heldJob(), heldJob()
	wordy.Args = []string{strings.Repeat("x", 2000)}
	large.Script += strings.Repeat("\n# padding", 300_000)
	jobs := append(slices.Repeat([]api.JobRequest{wordy}, 5000), large, large, large)
	var submitted, listed []uint64
	for batch, err := range c.SubmitAll(ctx, slices.Values(jobs), client.Pipeline{}) {
		for _, result := range must(batch, err).Results {
			submitted = append(submitted, result.JobID)
		}
	}
	for _, job := range must(c.Jobs(ctx, api.JobsRequest{})).Jobs {
		listed = append(listed, job.JobID)
	}
	if slices.Sort(submitted); len(listed) != len(jobs) || !slices.Equal(submitted, listed) {
		t.Errorf("of %d jobs, %d were listed, or not the same ones", len(jobs), len(listed))
	}
}

func TestAStockClientsJSONMatchesTheSchemas(t *testing.T) {
	ctx, cluster, c := startCluster(t)
	nc := must(nats.Connect(cluster.Getenv("SLUICE_URL"),
		nats.Token(must(c.Token(ctx, "", 0))), nats.CustomInboxPrefix(api.InboxPrefix(c.User()))))
	defer nc.Close()
	check := func(schema string, text []byte) {
		t.Helper()
		compiled := jsonschema.NewCompiler().MustCompile(filepath.Join("../../schemas/json", schema+".json"))
		if err := compiled.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(text)))); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	notifications := must(nc.SubscribeSync(api.JobChangesSubject(c.User())))
	for _, step := range []struct {
		op            api.Op
		request, want string
	}{
		{api.OpJobs, `{}`, `"jobs":[]`},
		{api.OpSubmit, `{"key": "k1", "jobs": [{"script": "#!/bin/sh\ntrue", "hold": true, "time": 5}]}`, `{"results":[{"job_id":1}]}`},
		{api.OpSubmit, `{"jobs": [{"script": "#!/bin/sh\ntrue", "partition": "none"}]}`, `"code":"invalid_partition"`},
		{api.OpUpdateJobs, `{"filter": {"ids": [1]}, "set": {"TimeLimit": 4}}`, `"changed":1`},
		{api.OpJobs, `{"filter": {"ids": ["1"]}}`, `"time_limit":4`},
		{api.OpScript, `{"job_id": 1}`, `/bin/sh`},
		{api.OpCancel, `{"filter": {"ids": [1]}}`, `"changed":1`},
		{api.OpCluster, `{"nodes": true}`, `"n4"`},
		{api.OpDiag, `{}`, `"cancelled":1`},
		{api.OpPing, `{}`, `"cluster":"test"`},
	} {
		check(string(step.op)+".request", []byte(step.request))
		reply := must(nc.RequestWithContext(ctx, api.RequestSubject(c.User(), step.op), []byte(step.request))).Data
		check(string(step.op)+".reply", reply)
		if !bytes.Contains(reply, []byte(step.want)) {
			t.Errorf("%s: got %s, want %s in it", step.request, reply, step.want)
		}
	}
	for cancelled := false; !cancelled; {
		changes := must(notifications.NextMsgWithContext(ctx)).Data
		check("job_changes", changes)
		cancelled = bytes.Contains(changes, []byte(api.Cancelled))
	}
}
