package bus_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

// settle returns once the server has acted on all that each connection sent, in the order given.
func settle(t *testing.T, conns ...*nats.Conn) {
	t.Helper()
	for _, nc := range conns {
		if err := nc.Flush(); err != nil {
			t.Fatal(err)
		}
	}
}

func send(t *testing.T, nc *nats.Conn, msg *nats.Msg) {
	t.Helper()
	if err := nc.PublishMsg(msg); err != nil {
		t.Fatal(err)
	}
}

// listen gathers what nc receives on the subjects, alone and as a member of a queue group.
func listen(t *testing.T, nc *nats.Conn, queue string, subjects ...string) chan *nats.Msg {
	t.Helper()
	nc.SetErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	heard := make(chan *nats.Msg, 1000)
	for _, subject := range subjects {
		must(nc.ChanSubscribe(subject, heard))
		if queue != "" {
			must(nc.ChanQueueSubscribe(subject, queue, heard))
		}
	}
	settle(t, nc)
	return heard
}

func expectOnly(t *testing.T, heard chan *nats.Msg, subjects ...string) {
	t.Helper()
	missing := map[string]bool{}
	for _, subject := range subjects {
		missing[subject] = true
	}
	for len(heard) > 0 {
		subject := (<-heard).Subject
		if _, expected := missing[subject]; !expected {
			t.Errorf("a message arrived on %s", subject)
		}
		missing[subject] = false
	}
	for subject, absent := range missing {
		if absent {
			t.Errorf("nothing arrived on %s", subject)
		}
	}
}

// traffic is a subject of each kind, for users and nodes whose names resemble each other.
func traffic() []string {
	subjects := []string{"_INBOX.service.1", "log.submission", "$JS.API.INFO", "$JS.API.STREAM.PURGE.LOG", "$SYS.REQ.SERVER.PING"}
	for _, name := range []string{"alice", "alice.smith", "alice%2Esmith", "alicea", "bob", "*", ">"} {
		subjects = append(subjects,
			api.RequestSubject(name, api.OpSubmit), api.InboxPrefix(name)+".1", api.JobChangesSubject(name),
			nodeapi.RequestSubject(name, nodeapi.OpSync), nodeapi.InboxPrefix(name)+".1", nodeapi.OrdersSubject(name), telemetry.Subject(name))
	}
	return subjects
}

var wildcards = []string{
	">", "*.>", "*.*.*", "*.alice.>", "sluice.>", "sluice.*.alice", "sluice.api.*.submit", "sluice.jobs.*", "sluice.jobs.>",
	"sluice.orders.*", "_INBOX.>", "_INBOX.*.>", "_AGENT.>", "$JS.>", "$SYS.>", "$SYS.REQ.USER.AUTH",
}

func TestEachReadsOnlyItsOwnTraffic(t *testing.T) {
	b := bustest.Start(t)
	service := b.Service(t)
	for _, name := range []string{"alice", "alice.smith", "*", ">"} {
		user, agent := b.User(t, name), b.Agent(t, name)
		userHeard := listen(t, user, "submit", append(traffic(), wildcards...)...)
		agentHeard := listen(t, agent, "sync", append(traffic(), wildcards...)...)
		b.User(t, "bob") // A login, whose token passes through the callout.
		for _, subject := range traffic() {
			send(t, service, &nats.Msg{Subject: subject})
		}
		settle(t, service, user, agent)
		expectOnly(t, userHeard, api.InboxPrefix(name)+".1", api.JobChangesSubject(name))
		expectOnly(t, agentHeard, nodeapi.InboxPrefix(name)+".1", nodeapi.OrdersSubject(name))
	}
}

func TestEachSendsOnlyItsOwnRequests(t *testing.T) {
	b := bustest.Start(t)
	service := b.Service(t)
	heard := listen(t, service, "", ">")
	for _, name := range []string{"alice", "alice.smith", "*", ">"} {
		for nc, own := range map[*nats.Conn][]string{
			b.User(t, name):  {api.RequestSubject(name, api.OpSubmit)},
			b.Agent(t, name): {nodeapi.RequestSubject(name, nodeapi.OpSync), telemetry.Subject(name)},
		} {
			listen(t, nc, "")
			for _, subject := range append(traffic(), wildcards...) {
				send(t, nc, &nats.Msg{Subject: subject})
			}
			settle(t, nc, service)
			expectOnly(t, heard, own...)
		}
	}
}

func TestTheServerDoesNotPublishWhereAUserPoints(t *testing.T) {
	b := bustest.Start(t)
	service, alice, bob := b.Service(t), b.User(t, "alice"), b.User(t, "bob")
	targets := []string{api.InboxPrefix("bob") + ".1", api.RequestSubject("bob", api.OpCancel), nodeapi.OrdersSubject("n1")}
	serviceHeard, bobHeard := listen(t, service, "", targets...), listen(t, bob, "", targets[0])
	listen(t, alice, "")
	for _, target := range targets {
		// Nobody serves this op, so the server has a "no responders" to send to the reply subject.
		send(t, alice, &nats.Msg{Subject: api.RequestSubject("alice", "unserved"), Reply: target})
		send(t, alice, &nats.Msg{Subject: api.RequestSubject("alice", api.OpPing), Header: nats.Header{"Nats-Trace-Dest": {target}}})
	}
	// Traces leave through a queue, in order. One that is allowed shows that the queue has drained.
	last := must(service.SubscribeSync("last"))
	settle(t, alice)
	send(t, service, &nats.Msg{Subject: "traced", Header: nats.Header{"Nats-Trace-Dest": {"last"}}})
	must(last.NextMsg(patience))
	settle(t, service, bob)
	expectOnly(t, serviceHeard)
	expectOnly(t, bobHeard)
}

func TestTheLogIsInAnAccountOfItsOwn(t *testing.T) {
	b := bustest.Start(t)
	log := b.Log(t)
	js := must(jetstream.New(log))
	stream := must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOG", Subjects: []string{"log.>"}}))

	// A service is unrestricted in its account, so what it cannot reach, no request can make it reach.
	outsiders := []*nats.Conn{b.User(t, "root"), b.Agent(t, "n1"), b.Service(t)}
	for _, nc := range outsiders {
		heard := listen(t, nc, "", "log.>")
		must(js.Publish(t.Context(), "log.a", []byte("fact")))
		settle(t, nc)
		expectOnly(t, heard)
		for _, subject := range []string{"log.a", "$JS.API.STREAM.PURGE.LOG", "$JS.API.STREAM.DELETE.LOG"} {
			send(t, nc, &nats.Msg{Subject: subject, Reply: "log.a"})
		}
		settle(t, nc)
	}
	if state := must(stream.Info(t.Context())).State; state.Msgs != uint64(len(outsiders)) || state.LastSeq != state.Msgs {
		t.Errorf("the log holds %d messages up to sequence %d, want its own %d", state.Msgs, state.LastSeq, len(outsiders))
	}
	if _, err := must(jetstream.New(outsiders[2])).Stream(t.Context(), "LOG"); err == nil {
		t.Error("the log can be opened from the users' account")
	}
}

func TestBadCredentialsAreTurnedAway(t *testing.T) {
	b := bustest.Start(t)
	userKey, soon := b.Keys.Secret("token/"), time.Now().Add(time.Hour).Unix()
	signed := func(method jwt.SigningMethod, key any, claims jwt.MapClaims) nats.Option {
		return nats.Token(must(jwt.NewWithClaims(method, claims).SignedString(key)))
	}
	root := jwt.MapClaims{"sun": "root", "exp": soon}
	must(nats.Connect(b.URL, signed(jwt.SigningMethodHS256, userKey, root))).Close()

	alice, other := strings.Split(b.Keys.UserToken("alice", time.Hour), "."), strings.Split(b.Keys.UserToken("root", time.Hour), ".")
	cases := map[string]nats.Option{
		"no token":               nats.Name("nobody"),
		"not a JWT":              nats.Token("root"),
		"expired":                nats.Token(b.Keys.UserToken("root", -time.Minute)),
		"never expires":          signed(jwt.SigningMethodHS256, userKey, jwt.MapClaims{"sun": "root"}),
		"names nobody":           signed(jwt.SigningMethodHS256, userKey, jwt.MapClaims{"exp": soon}),
		"unsigned":               signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, root),
		"another algorithm":      signed(jwt.SigningMethodHS512, userKey, root),
		"another cluster's":      nats.Token(must(identity.LoadOrCreateKeys(t.TempDir())).UserToken("root", time.Hour)),
		"another user's claims":  nats.Token(alice[0] + "." + other[1] + "." + alice[2]),
		"the callout's own name": nats.UserInfo("callout", ""),
	}
	for _, role := range []identity.Role{identity.RoleAgent, identity.RoleService, identity.RoleLog} {
		cases["a user's key in the role "+string(role)] = signed(jwt.SigningMethodHS256, userKey,
			jwt.MapClaims{"sun": "root", "sub": "n1", "sluice_role": role, "exp": soon})
	}
	for name, credential := range cases {
		if _, err := nats.Connect(b.URL, credential); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("%s: got %v, want an authorization error", name, err)
		}
	}
}

func TestAUsersSubscriptionsAreBounded(t *testing.T) {
	alice := bustest.Start(t).User(t, "alice")
	listen(t, alice, "", slices.Repeat([]string{api.JobChangesSubject("alice")}, 1001)...)
	if err := alice.LastError(); !errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAConnectionOutlivesItsToken(t *testing.T) {
	b := bustest.Start(t)
	token := nats.Token(b.Keys.UserToken("alice", 2*time.Second))
	first := must(nats.Connect(b.URL, token, nats.NoReconnect()))
	defer first.Close()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		later, err := nats.Connect(b.URL, token)
		if errors.Is(err, nats.ErrAuthorization) {
			break
		}
		later.Close()
		if time.Now().After(deadline) {
			t.Fatal("the token never expired")
		}
	}
	settle(t, first)
}
