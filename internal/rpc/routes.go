package rpc

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Routes gives each kind of request its handler. A handler's error is sent as the refusal.
type Routes map[api.Op]func(*Call) error

// Serve starts all of the routes with ServeUsers or its like. Once it returns, the bus knows them.
func (r Routes) Serve(nc *nats.Conn, serve func(*nats.Conn, api.Op, func(*Call)) (*nats.Subscription, error)) (stop func(), err error) {
	var subs []*nats.Subscription
	stop = func() {
		for _, sub := range subs {
			_ = sub.Unsubscribe() // It fails only on a closed connection, which has no subscriptions.
		}
	}
	for op, handle := range r {
		sub, err := serve(nc, op, func(call *Call) {
			if err := handle(call); err != nil {
				call.Refuse(err)
			}
		})
		if err != nil {
			stop()
			return nil, err
		}
		subs = append(subs, sub)
	}
	return stop, nil
}

// sharesInPool is how many callers it takes to keep all of a pool's workers busy.
const sharesInPool = 8

// Concurrently makes a handler with a pool of its own, of which one caller gets an eighth.
func Concurrently(ctx context.Context, workers int, answer func(context.Context, *Call) (Message, error)) func(*Call) error {
	return NewPool(workers, max(1, workers/sharesInPool)).Handler(ctx, answer)
}
