// Package client is the Go library for Sluice.
//
//	c, err := client.Connect(ctx)
//	...
//	defer c.Close()
//	results, err := c.Submit(ctx, api.JobRequest{Script: "#!/bin/sh\nhostname"})
//	...
//	jobs, err := c.Wait(ctx, results[0].JobID)
//
// A Client finds the cluster as the commands do, and is safe for use by many goroutines.
//
// While the cluster is unreachable a call keeps trying for a short time, and then returns
// [ErrUnreachable]. Each change carries a key, so that one which is sent twice is made once. When
// the cluster refuses a request, the error is an [*api.Error].
package client

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/tokensocket"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const connectTimeout = 3 * time.Second

// Client is a connection to a cluster, as one user.
type Client struct {
	cluster  locate.Cluster
	route    nats.Option
	retryFor time.Duration
	asUser   string
	sign     func() string
	// shortcut is nil for a client that does not use the relay.
	shortcut *shortcut
	user     string
	// at and source are set for a client that looks at the past.
	at     *api.Moment
	source Source

	// dialing is a lock, so that goroutines that need a connection at the same time share one.
	dialing chan struct{}

	// NATS can reconnect by itself, but then a request that was in flight waits out its timeout.
	// A connection that closes for good fails it at once, and the retry makes a new one.
	mu     sync.Mutex
	conn   *nats.Conn
	closed bool
}

// Connect finds the cluster and connects to it. ctx bounds only the connecting.
func Connect(ctx context.Context, options ...Option) (*Client, error) {
	return Begin(options...)(ctx)
}

// Begin is [Connect] in two halves, for a program with other work to do between them. It does not
// wait. Call the function that it returns once.
func Begin(options ...Option) func(context.Context) (*Client, error) {
	c, err := configure(options)
	if err != nil {
		return func(context.Context) (*Client, error) { return nil, err }
	}
	c.shortcut.begin()
	return c.connect
}

// ForUser is for a server that has the cluster's keys, and acts for a user whom it has identified. It
// connects with the first call, and calls sign for each connection. ca is PEM, or empty for no TLS.
// Of the options, only [InProcess] applies.
func ForUser(user string, sign func() string, url string, ca []byte, options ...Option) (*Client, error) {
	route, err := busdial.Target{URL: url, CA: ca, Local: gather(options).local}.Option()
	if err != nil {
		return nil, err
	}
	c := &Client{user: user, asUser: user, sign: sign, route: route, dialing: make(chan struct{}, 1)}
	c.retryFor, err = parseRetry("", url)
	return c, err
}

func (c *Client) connect(ctx context.Context) (*Client, error) {
	if c.user = c.shortcut.join(); c.user != "" {
		return c, nil
	}
	err := c.retry(ctx, func() (err error) {
		c.conn, c.user, err = c.dial(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// User is whom the cluster takes the client for.
func (c *Client) User() string { return c.user }

// Close ends the connection. Calls in progress, and later ones, return [ErrClosed].
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.source != nil {
		c.source.Close()
	}
	c.closed = true
	c.conn.Close()
	c.shortcut.close()
}

// connection returns the current connection, or makes one attempt at a new one.
func (c *Client) connection(ctx context.Context) (*nats.Conn, error) {
	if conn, err := c.current(); conn != nil || err != nil {
		return conn, err
	}
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if conn, err := c.current(); conn != nil || err != nil {
		return conn, err
	}
	fresh, user, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	if user != c.user {
		fresh.Close()
		return nil, api.ErrAccessDenied.WithDetail("user %s is now named %s", c.user, user)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		fresh.Close()
		return nil, ErrClosed
	}
	c.conn = fresh
	c.shortcut.leave()
	return fresh, nil
}

// current returns the connection if there is a live one.
func (c *Client) current() (*nats.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return nil, ErrClosed
	case c.conn == nil || c.conn.IsClosed():
		return nil, nil
	}
	return c.conn, nil
}

func (c *Client) dial(ctx context.Context) (conn *nats.Conn, user string, err error) {
	credential, err := c.credential(ctx)
	if err != nil {
		return nil, "", err
	}
	conn, err = nats.Connect("", c.route,
		nats.Token(credential.Token),
		nats.CustomInboxPrefix(api.InboxPrefix(credential.User)),
		nats.Timeout(connectTimeout),
		nats.FlusherTimeout(longestAttempt),
		nats.NoReconnect(),
		// The default prints. Every such error also reaches the call that it concerns.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	)
	return conn, credential.User, err
}

func (c *Client) credential(ctx context.Context) (tokensocket.Reply, error) {
	if c.sign != nil {
		return tokensocket.Reply{User: c.asUser, Token: c.sign()}, nil
	}
	if c.cluster.Token == "" {
		return tokensocket.Fetch(ctx, c.cluster.Socket, tokensocket.Request{User: c.asUser})
	}
	user, err := userOfToken(c.cluster.Token, time.Now())
	return tokensocket.Reply{User: user, Token: c.cluster.Token}, err
}
