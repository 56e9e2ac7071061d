package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// Subject is where the bus asks about a token. No user or agent may use it.
const Subject = "sluice.admit"

const (
	// referralPatience outlasts the start of a gateway, and not a client's wait.
	referralPatience = 5 * time.Second
	referralPause    = 50 * time.Millisecond
	// maxReferrals bounds the tokens that are being looked at.
	maxReferrals = 256
)

type verdict struct {
	User    string   `json:"user,omitempty"`
	Refusal *Refusal `json:"refusal,omitempty"`
}

// Serve answers the bus's questions until stop is called. Every gateway answers, and the first answer counts.
func (g *Gate) Serve(ctx context.Context, conn *nats.Conn) (stop func(), err error) {
	slots := make(chan struct{}, maxReferrals)
	sub, err := conn.Subscribe(Subject, func(msg *nats.Msg) {
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			ctx, cancel := context.WithTimeout(ctx, referralPatience)
			defer cancel()
			var v verdict
			if pass, err := g.Admit(ctx, string(msg.Data)); err == nil {
				v.User = pass.User
			} else if !errors.As(err, &v.Refusal) {
				return // Another gateway may know.
			}
			answer, _ := json.Marshal(v) // Strings always encode.
			_ = msg.Respond(answer)      // Without an answer the login is refused.
		}()
	})
	return func() { _ = sub.Unsubscribe() }, err
}

// Refer asks a gateway whom a token admits. If patient, it waits for one to start.
func Refer(conn *nats.Conn, token string, patient bool) (user string, err error) {
	deadline := time.Now().Add(referralPatience)
	answer, err := conn.Request(Subject, []byte(token), referralPatience)
	for patient && errors.Is(err, nats.ErrNoResponders) && time.Until(deadline) > referralPause {
		time.Sleep(referralPause)
		answer, err = conn.Request(Subject, []byte(token), time.Until(deadline))
	}
	var v verdict
	if err == nil {
		err = json.Unmarshal(answer.Data, &v)
	}
	if err != nil {
		return "", fmt.Errorf("no gateway has vouched for the token: %w", err)
	}
	if v.Refusal != nil {
		return "", v.Refusal
	}
	return v.User, nil
}
