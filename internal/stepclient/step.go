// Package stepclient is the client's side of package stepio: it launches or follows a step on its
// nodes, carries the step's streams, asks for statistics and broadcasts files.
package stepclient

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/stepio"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Node is one node's part of a step. The parts of a heterogeneous step differ in RunID, and may
// share a Name.
type Node struct {
	Name  string
	RunID nodeapi.RunID
	// Launch is needed by Start alone.
	Launch *stepio.Launch
}

// EventKind is what an Event tells.
type EventKind int

// The kinds of event.
const (
	// Started says that the node's tasks have all started, or have failed to.
	Started EventKind = iota + 1
	// Exited gives a task's Rank and Exit, after its output has been written.
	Exited
	// Ended is the node's last event: nothing of the step is left there, and all output is written.
	// A node that was stopped before its Launch came ends with no Exited.
	Ended
	// Failed is the last event of a node that refused the step, for the reason in Err.
	Failed
	// Silent says that the node has not answered for some seconds, or does not know the step. It is
	// repeated while that lasts. Ask the cluster, and call Abandon if the node is lost or the step is over.
	// A node whose output waits for a slow reader is not silent.
	Silent
	// PMI brings Data from the node's PMI server.
	PMI
	// OutputFailed gives the first error of the Output, once. That stream's later text is dropped.
	OutputFailed
	// Skipped says that a follower was too slow for some of the node's output.
	Skipped
)

// Event is news from a node.
type Event struct {
	Kind EventKind
	// Node is the place in the list of nodes.
	Node int
	Rank int
	Exit api.Exit
	// Stopped and OutOfMemory are as in stepio.Record.
	Stopped, OutOfMemory bool
	Data                 []byte
	Err                  error
}

// A client's memory does not grow with its nodes. All of them share sharedBytes for the requests that
// wait, and take turns at the large ones.
const (
	sharedBytes  = 8 << 20
	minNodeBytes = 1 << 10
	largePulls   = 12
	launchesOpen = 64
)

// Step is a connection to the nodes of a step. Its methods may be called from any goroutine.
type Step struct {
	conn   *client.Client
	sender string
	follow bool
	links  []*link
	events chan Event
	cancel context.CancelFunc

	// nodeBytes is each node's part of sharedBytes.
	nodeBytes        int
	pulls, launching chan struct{}

	outputMutex  sync.Mutex
	output       Output
	outputFailed bool
}

// Start launches a step that is in the log, and returns at once. The step lasts through any outage,
// until each node has ended or been abandoned, or ctx ends. The caller must keep reading Events.
func Start(ctx context.Context, conn *client.Client, nodes []Node, output Output) *Step {
	return (&Step{conn: conn, output: output}).open(ctx, nodes)
}

// Attach follows a step that another client started, from the oldest output that its nodes still
// have. It never slows the step.
func Attach(ctx context.Context, conn *client.Client, nodes []Node, output Output) *Step {
	return (&Step{conn: conn, output: output, follow: true}).open(ctx, nodes)
}

func (s *Step) open(ctx context.Context, nodes []Node) *Step {
	ctx, s.cancel = context.WithCancel(ctx)
	s.sender, s.events = rand.Text(), make(chan Event, 64)
	s.nodeBytes = min(max(sharedBytes/max(len(nodes), 1), minNodeBytes), stepio.MaxPullBytes)
	s.pulls, s.launching = make(chan struct{}, largePulls), make(chan struct{}, launchesOpen)
	var links sync.WaitGroup
	for i, node := range nodes {
		l := &link{Node: node, step: s, index: i, launched: make(chan struct{})}
		l.ctx, l.cancel = context.WithCancel(ctx)
		s.links = append(s.links, l)
	}
	for _, l := range s.links {
		links.Go(l.run)
	}
	go func() {
		links.Wait()
		close(s.events)
	}()
	return s
}

// Events is closed when every node has ended, failed or been abandoned.
func (s *Step) Events() <-chan Event { return s.events }

// Abandon gives up on a node, by its place in the list.
func (s *Step) Abandon(node int) { s.links[node].cancel() }

// Close abandons every node. It does not end their tasks.
func (s *Step) Close() { s.cancel() }

// Signal sends a signal to every process of the step. Like the calls below, it does not wait.
func (s *Step) Signal(number int) { s.tellAll(stepio.Record{Kind: stepio.KindSignal, Signal: number}) }

// Cancel stops the step as scancel would: with a notice, SIGTERM, and after KillWait SIGKILL.
func (s *Step) Cancel() { s.tellAll(stepio.Record{Kind: stepio.KindCancel}) }

// Resize changes the size of the step's terminal.
func (s *Step) Resize(window stepio.Window) {
	for _, l := range s.links {
		if l.Launch != nil && l.Launch.Terminal != nil {
			l.tell(stepio.Record{Kind: stepio.KindResize, Window: &window})
		}
	}
}

// SendPMI hands data, of up to 4 MB, to a node's PMI server. Messages arrive once and in order.
func (s *Step) SendPMI(node int, data []byte) {
	s.links[node].tell(stepio.Record{Kind: stepio.KindPMI, Data: data})
}

func (s *Step) tellAll(record stepio.Record) {
	for _, l := range s.links {
		l.tell(record)
	}
}
