package rpc

import "github.com/nats-io/nats.go"

// Move leaves the connection's server, if there is another. A connection that does not reconnect by
// itself is closed, for its owner to make a new one.
func Move(nc *nats.Conn) {
	switch {
	case !nc.IsConnected() || len(nc.Servers()) < 2:
	case nc.Opts.AllowReconnect:
		_ = nc.ForceReconnect() // It fails only on a closed connection.
	default:
		nc.Close()
	}
}
