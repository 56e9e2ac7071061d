package stepclient

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

const (
	// silence is how long a node may fail to answer before, and between, Silent events.
	silence = 3 * time.Second
	// farewell bounds the attempts to tell a node that all of its records have arrived.
	farewell = 2 * time.Second
	// maxControls bounds the records of one ControlRequest.
	maxControls = 1000
)

// link is a step's connection to one node.
type link struct {
	Node
	step  *Step
	index int
	// ctx ends with the node's last event.
	ctx    context.Context
	cancel context.CancelFunc
	// launched is closed once the node can take input and controls.
	launched chan struct{}

	// inputSerial belongs to Feed.
	inputSerial uint64

	mutex sync.Mutex
	// controls wait for the goroutine that sending stands for, which owns controlSerial.
	controls      []stepio.Record
	sending       bool
	controlSerial uint64
}

func (l *link) run() {
	defer l.cancel()
	first, err := l.launch()
	if err == nil {
		close(l.launched)
		l.handleAll(first)
		err = l.pullAll(first)
	}
	if err != nil && l.ctx.Err() == nil {
		l.emit(Event{Kind: Failed, Err: err})
	}
}

// launch may bring the first records. Waiting for them would hold up input, and other nodes' turns.
func (l *link) launch() (*stepio.PullReply, error) {
	reply := new(stepio.PullReply)
	if l.step.follow {
		return reply, nil
	}
	request := &stepio.LaunchRequest{RunID: l.RunID, Launch: *l.Launch}
	if len(l.step.links) <= launchesOpen && !l.takesInput() {
		request.PullBytes = l.step.nodeBytes
	}
	q := question{node: l.Name, op: stepio.OpLaunch, request: request, reply: reply, turns: l.step.launching}
	return reply, q.ask(l.ctx, l.step.conn, l.noteSilence())
}

// noteSilence persists for ever, and says so from time to time.
func (l *link) noteSilence() func(error) bool {
	since := time.Now()
	return func(err error) bool {
		if time.Since(since) >= silence {
			l.emit(Event{Kind: Silent, Err: err})
			since = time.Now()
		}
		return true
	}
}

func (l *link) emit(event Event) {
	event.Node = l.index
	select {
	case l.step.events <- event:
	case <-l.ctx.Done():
	}
}

// pullAll carries on from a reply that has been handed on.
func (l *link) pullAll(reply *stepio.PullReply) (err error) {
	request := &stepio.PullRequest{RunID: l.RunID, Follow: l.step.follow}
	for err == nil {
		request.From = reply.First + uint64(len(reply.Records))
		if last := len(reply.Records) - 1; last >= 0 && reply.Records[last].Kind == stepio.KindEnd {
			l.acknowledge(request, slices.ContainsFunc(reply.Records, func(r stepio.Record) bool { return r.IsText() }))
			break
		}
		reply, err = l.pull(request, reply.More)
	}
	return err
}

// pull fetches and hands on one reply. A large pull keeps its turn until its text is written, and
// gives it up at the first failure, so that silent nodes cannot hold up the others.
func (l *link) pull(request *stepio.PullRequest, large bool) (*stepio.PullReply, error) {
	reply := new(stepio.PullReply)
	q := question{node: l.Name, op: stepio.OpPull, request: request, reply: reply}
	request.MaxBytes = l.step.nodeBytes
	if large {
		l.step.pulls <- struct{}{}
		defer func() { <-l.step.pulls }()
		request.MaxBytes = stepio.MaxPullBytes
		if q.attempt(l.ctx, l.step.conn, longestAttempt/6) != nil {
			return &stepio.PullReply{First: request.From}, nil
		}
	} else if err := q.ask(l.ctx, l.step.conn, l.noteSilence()); err != nil {
		return nil, err
	}
	if reply.First > request.From && request.From > 0 {
		l.emit(Event{Kind: Skipped})
	}
	l.handleAll(reply)
	return reply, nil
}

func (l *link) handleAll(reply *stepio.PullReply) {
	for i := range reply.Records {
		l.handle(&reply.Records[i])
	}
}

func (l *link) handle(r *stepio.Record) {
	event := Event{Rank: r.Rank, Exit: r.Exit, Stopped: r.Stopped, OutOfMemory: r.OutOfMemory}
	switch r.Kind {
	case stepio.KindStdout, stepio.KindStderr:
		l.print(func(o Output) error { return o.Write(r.Kind, r.Rank, r.Data) })
		return
	case stepio.KindStarted:
		event.Kind = Started
	case stepio.KindExit:
		l.print(func(o Output) error { return o.EndLines(r.Rank) })
		event.Kind = Exited
	case stepio.KindEnd:
		event.Kind = Ended
	case stepio.KindPMI:
		event.Kind, event.Data = PMI, r.Data
	default:
		return // A newer node may say more.
	}
	l.emit(event)
}

func (l *link) print(write func(Output) error) {
	s := l.step
	s.outputMutex.Lock()
	defer s.outputMutex.Unlock()
	if err := write(s.output); err != nil && !s.outputFailed {
		s.outputFailed = true
		l.emit(Event{Kind: OutputFailed, Err: err})
	}
}

// acknowledge lets the node forget the step. If it cannot be told, it does so when the client has gone.
// A step's end waits only for its text to be acknowledged, so without any there is no need to stay.
func (l *link) acknowledge(request *stepio.PullRequest, text bool) {
	if request.Follow || !text && l.step.conn.LeaveForNode(l.Name, stepio.OpPull, request) {
		return
	}
	ctx, cancel := context.WithTimeout(l.ctx, farewell)
	defer cancel()
	q := question{node: l.Name, op: stepio.OpPull, request: request, reply: new(stepio.PullReply)}
	_ = q.ask(ctx, l.step.conn, func(err error) bool { return !isUnknown(err) })
}

// push asks once the node has been launched, until it answers or has ended.
func (l *link) push(q question) error {
	select {
	case <-l.launched:
		return q.ask(l.ctx, l.step.conn, always)
	case <-l.ctx.Done():
		return l.ctx.Err()
	}
}

// tell queues a record. As in the kernel, a signal that is still waiting stands for another like it.
func (l *link) tell(record stepio.Record) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if record.Kind != stepio.KindPMI {
		l.controls = slices.DeleteFunc(l.controls, func(r stepio.Record) bool {
			return r.Kind == record.Kind && r.Signal == record.Signal
		})
	}
	l.controls = append(l.controls, record)
	if !l.sending {
		l.sending = true
		go l.sendControls()
	}
}

func (l *link) sendControls() {
	for records := l.nextControls(); len(records) > 0; records = l.nextControls() {
		l.controlSerial++
		request := &stepio.ControlRequest{
			RunID: l.RunID, Batch: stepio.Batch{Sender: l.step.sender, Serial: l.controlSerial}, Records: records,
		}
		// It fails only for a node that has ended or refuses this client, which the pulls report.
		_ = l.push(question{node: l.Name, op: stepio.OpControl, request: request, reply: new(api.Empty), turns: l.step.launching})
	}
}

func (l *link) nextControls() []stepio.Record {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	count := 0
	for size := 0; count < min(len(l.controls), maxControls) && size < stepio.MaxPullBytes; count++ {
		size += l.controls[count].Size()
	}
	records := slices.Clone(l.controls[:count])
	l.controls, l.sending = slices.Delete(l.controls, 0, count), count > 0
	return records
}
