package bus

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/sluice-hpc/sluice/internal/identity"
)

func TestAnExpiredLoginIsDroppedWhileOthersWait(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	plain, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true})
	check(err)
	plain.Start()
	defer plain.Shutdown()
	conn, err := nats.Connect("", nats.InProcessServer(plain))
	check(err)
	defer conn.Close()
	keys := identity.NewKeys()
	c, err := newCallout(keys, slog.New(slog.DiscardHandler))
	check(err)
	c.conn = conn

	queued := make(chan struct{})
	_, err = conn.Subscribe("login", func(msg *nats.Msg) { <-queued; c.handle(msg) })
	check(err)
	answers, err := conn.SubscribeSync("answer.*")
	check(err)
	signer, _ := nkeys.CreateServer()
	user, _ := nkeys.CreateUser()
	ask := func(name string, left time.Duration) {
		request := jwt.NewAuthorizationRequestClaims(c.issuer.public)
		request.UserNkey, _ = user.PublicKey()
		request.Expires, request.ConnectOptions.Token = time.Now().Add(left).Unix(), keys.UserToken("alice", time.Hour)
		text, err := request.Encode(signer)
		check(err)
		check(conn.PublishRequest("login", "answer."+name, []byte(text)))
	}
	ask("expired", -time.Minute)
	ask("timely", time.Minute)
	ask("alone", -time.Minute)
	check(conn.Flush())
	close(queued)

	var answered []string
	for range 2 {
		answer, err := answers.NextMsg(time.Minute)
		check(err)
		answered = append(answered, answer.Subject)
	}
	if !slices.Equal(answered, []string{"answer.timely", "answer.alone"}) {
		t.Errorf("the answers are %v", answered)
	}
}
