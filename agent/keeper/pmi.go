package keeper

import "io"

// pmiServer serves the tasks of one step on this node.
type pmiServer interface {
	// Serve talks to a task until the socket is closed, which the keeper does when the step is over.
	Serve(rank int, socket io.ReadWriter)
	// Receive takes a message from the step's client. It must not wait for a task.
	Receive(data []byte)
	Close()
}

// newPMIServer returns nil, which leaves a step without PMI. A server reads s.launch.PMI, and reaches
// the client with s.outbox.Add and stepio.KindPMI.
func newPMIServer(*step) pmiServer { return nil }
