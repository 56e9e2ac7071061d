package rpc

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Request makes one attempt at a request, in MessagePack. A refusal comes back as an *api.Error.
func Request(ctx context.Context, nc *nats.Conn, subject string, request, reply Message) error {
	body, err := EncodeRequest(request)
	if err != nil {
		return err
	}
	msg, err := nc.RequestWithContext(ctx, subject, body)
	if err != nil {
		return err
	}
	return DecodeReply(msg.Data, reply)
}

// EncodeRequest is the first half of Request. It refuses a request that the bus would not carry.
func EncodeRequest(request Message) ([]byte, error) {
	body, err := request.MarshalMsg(nil)
	if err == nil && len(body) > api.MaxMessageBytes {
		return nil, tooLarge("request", len(body))
	}
	return body, err
}

// DecodeReply is the second half of Request. It skips unknown fields, which a newer service may send.
func DecodeReply(body []byte, reply Message) error {
	if err := Refusal(body); err != nil {
		return err
	}
	if _, err := reply.UnmarshalMsg(body); err != nil {
		return fmt.Errorf("unreadable reply: %w", err)
	}
	return nil
}

// Refusal returns the *api.Error in a MessagePack reply, or nil if the reply is not a refusal.
func Refusal(body []byte) error {
	_, entries, _ := msgp.ReadMapHeaderBytes(body)
	if key, _, _ := msgp.ReadStringZC(entries); string(key) != "error" {
		return nil
	}
	var refusal api.Refusal
	if _, err := refusal.UnmarshalMsg(body); err != nil {
		return fmt.Errorf("unreadable refusal: %w", err)
	}
	if refusal.Error == nil {
		return nil
	}
	return refusal.Error
}
