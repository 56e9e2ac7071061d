package rpc_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const patience = 20 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// answer acts on a ScriptRequest's job id, and otherwise tells the caller their name.
func answer(call *rpc.Call) {
	var request api.ScriptRequest
	if err := call.Decode(&request); err != nil {
		call.Refuse(err)
		return
	}
	switch request.JobID {
	case "panic":
		panic("a bug")
	case "refuse":
		call.Refuse(api.ErrInvalidJobID)
	case "huge":
		call.Reply(&api.ScriptReply{Script: strings.Repeat("x", api.MaxMessageBytes)})
	case "none":
		call.Reply(&api.JobsReply{})
	default:
		go call.Reply(&api.ScriptReply{Script: call.Caller})
	}
}

func TestTheCallerComesFromTheSubject(t *testing.T) {
	b := bustest.Start(t)
	must(rpc.ServeUsers(b.Service(t), api.OpScript, answer))
	must(rpc.ServeAgents(b.Service(t), api.OpScript, answer))
	for subject, nc := range map[string]*nats.Conn{
		api.RequestSubject("a.b c", api.OpScript):     b.User(t, "a.b c"),
		nodeapi.RequestSubject("a.b c", api.OpScript): b.Agent(t, "a.b c"),
	} {
		var reply api.ScriptReply
		if err := rpc.Request(t.Context(), nc, subject, &api.Empty{}, &reply); err != nil || reply.Script != "a.b c" {
			t.Errorf("%s: got %q, %v", subject, reply.Script, err)
		}
	}
}

func TestAHandlerCleansUpAfterItsAnswer(t *testing.T) {
	b, cleaned := bustest.Start(t), make(chan struct{}, 1)
	t.Cleanup(must(rpc.Routes{api.OpScript: rpc.Concurrently(t.Context(), 1, func(_ context.Context, call *rpc.Call) (rpc.Message, error) {
		reply := &api.ScriptReply{Script: "borrowed"}
		call.AfterReply(func() { reply.Script = "given back"; cleaned <- struct{}{} })
		return reply, call.Decode(&api.Empty{})
	})}.Serve(b.Service(t), rpc.ServeUsers)))
	alice := b.User(t, "alice")
	for request, want := range map[string]string{`{}`: `"borrowed"`, `[]`: `"bad_request"`} {
		if got := must(alice.Request(api.RequestSubject("alice", api.OpScript), []byte(request), patience)).Data; !strings.Contains(string(got), want) {
			t.Errorf("%s: got %s, want %s", request, got, want)
		}
		select {
		case <-cleaned:
		case <-time.After(patience):
			t.Fatalf("%s: nothing was cleaned up", request)
		}
	}
}

func TestJSONIsAnsweredInJSON(t *testing.T) {
	b := bustest.Start(t)
	must(rpc.ServeUsers(b.Service(t), api.OpScript, answer))
	alice := b.User(t, "alice")
	for request, want := range map[string]string{
		``:                     `{"script":"alice"}`,
		`{"job_id": "none"}`:   `{"time":0,"jobs":[]}`,
		`{"job_id": "refuse"}`: `{"error":{"code":"invalid_job_id","message":"Invalid job id specified"}}`,
		`[]`:                   `{"error":{"code":"bad_request","message":"Invalid request: expected a JSON object or a MessagePack map"}}`,
	} {
		if got := must(alice.Request(api.RequestSubject("alice", api.OpScript), []byte(request), patience)).Data; string(got) != want {
			t.Errorf("%s: got %s, want %s", request, got, want)
		}
	}
}

func TestFailuresBecomeRefusals(t *testing.T) {
	b := bustest.Start(t)
	must(rpc.ServeUsers(b.Service(t), api.OpScript, answer))
	alice := b.User(t, "alice")
	for _, c := range []struct {
		id   api.Value
		want api.Code
	}{
		{"panic", api.CodeInternal},
		{"refuse", api.CodeInvalidJobID},
		{"huge", api.CodeTooLarge},
		{api.Value(strings.Repeat("1", api.MaxMessageBytes)), api.CodeTooLarge},
	} {
		err := rpc.Request(t.Context(), alice, api.RequestSubject("alice", api.OpScript), &api.ScriptRequest{JobID: c.id}, &api.ScriptReply{})
		if !api.HasCode(err, c.want) {
			t.Errorf("%.10s: got %v, want %s", c.id, err, c.want)
		}
	}
	if _, err := alice.Request(api.RequestSubject("alice", "nonsense"), nil, patience); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("an unknown op: got %v", err)
	}
}

func TestARequestWithAForeignReplySubjectIsDropped(t *testing.T) {
	b := bustest.Start(t)
	handled := make(chan struct{}, 100)
	must(rpc.ServeUsers(b.Service(t), api.OpScript, func(call *rpc.Call) {
		handled <- struct{}{}
		answer(call)
	}))
	alice, subject := b.User(t, "alice"), api.RequestSubject("alice", api.OpScript)
	for _, reply := range []string{
		"", "_INBOX.alice", "_INBOX.alicea.1", "_INBOX.*.1", api.InboxPrefix("alice.smith") + ".1", nodeapi.InboxPrefix("alice") + ".1",
		api.RequestSubject("root", api.OpCancel), api.JobChangesSubject("bob"), nodeapi.OrdersSubject("n1"), "$JS.API.STREAM.PURGE.SLUICE_LOG",
	} {
		if err := alice.PublishMsg(&nats.Msg{Subject: subject, Reply: reply}); err != nil {
			t.Fatal(err)
		}
	}
	must(alice.Request(subject, nil, patience))
	if len(handled) != 1 {
		t.Errorf("%d requests were handled, want only the last", len(handled))
	}
}

func TestAFrozenInstanceTakesNoRequestFromAnother(t *testing.T) {
	b := bustest.Start(t)
	must(rpc.ServeUsers(b.Service(t), api.OpScript, func(*rpc.Call) {}))
	must(rpc.ServeUsers(b.Service(t), api.OpScript, answer))
	alice := b.User(t, "alice")
	for range 20 {
		if _, err := alice.Request(api.RequestSubject("alice", api.OpScript), nil, patience); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAFloodIsRefusedAndOthersGoFirst(t *testing.T) {
	const flood, room = 20_000, 16_384
	b := bustest.Start(t)
	service, handled, proceed := b.Service(t), make(chan string, flood), make(chan struct{})
	sub := must(rpc.ServeUsers(service, api.OpScript, func(call *rpc.Call) {
		handled <- call.Caller
		<-proceed
	}))
	send := func(nc *nats.Conn, user string, count int) *nats.Subscription {
		replies := must(nc.SubscribeSync(nc.NewInbox()))
		for range count {
			if err := nc.PublishRequest(api.RequestSubject(user, api.OpScript), replies.Subject, nil); err != nil {
				t.Fatal(err)
			}
		}
		return replies
	}
	refusals := send(b.User(t, "flood"), "flood", flood)
	for range flood - room - 1 {
		if reply := string(must(refusals.NextMsg(patience)).Data); !strings.Contains(reply, `"unavailable"`) {
			t.Fatalf("got %s", reply)
		}
	}
	ann, filed := b.User(t, "ann"), make(chan struct{})
	send(ann, "ann", 1)
	if err := errors.Join(ann.Flush(), service.Flush(), service.Barrier(func() { close(filed) })); err != nil {
		t.Fatal(err)
	}
	<-filed
	close(proceed)
	if got := [...]string{<-handled, <-handled, <-handled}; got != [...]string{"flood", "ann", "flood"} {
		t.Errorf("handled %v first", got)
	}
	if dropped := must(sub.Dropped()); dropped != 0 {
		t.Errorf("%d requests were dropped with no answer", dropped)
	}
}
