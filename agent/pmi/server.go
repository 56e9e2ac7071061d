// Package pmi serves PMI-1 and PMI-2 to the tasks of one step on one node.
//
// A task sends one request at a time on its own socket, and waits for the answer. Pairs that tasks
// put become readable at the next barrier, for which the node trades them with the other nodes
// through the hub in the step's client. Tasks and client are the user's, so all that they send is bounded.
package pmi

import (
	"errors"
	"fmt"
	"sync"

	hub "github.com/sluice-hpc/sluice/internal/pmi"
)

// Step is what a server knows of its step.
type Step struct {
	// Name is the same on all nodes, such as "41.0".
	Name string
	// Size counts the tasks on all nodes, and Local those on this one.
	Size, Local int
	// Mapping is the value of PMI_process_mapping, if there is one.
	Mapping string
}

var (
	errClosed   = errors.New("the step is over")
	errNotFound = errors.New("not found")
)

// Server is safe for concurrent use.
type Server struct {
	step Step
	send func(data []byte)

	mutex   sync.Mutex
	changed sync.Cond
	// store has what was put before the last barrier, and fresh what this node's tasks have put since.
	store                  map[string]string
	fresh                  []hub.Pair
	storeBytes, freshBytes int
	attributes             map[string]string
	// waiting counts the tasks in the barrier, and barriers those that have ended.
	waiting, barriers int
	// gone is the first rank to have closed its socket.
	gone *int
	// answers has an entry for each rank that has asked the hub. It is nil until the hub has answered.
	answers map[int]*hub.Message
	closed  bool
}

// NewServer returns a server that reaches the hub through send, which must not wait for it.
func NewServer(step Step, send func(data []byte)) *Server {
	s := &Server{step: step, send: send, store: map[string]string{}, attributes: map[string]string{}, answers: map[int]*hub.Message{}}
	s.changed.L = &s.mutex
	return s
}

// Close ends every wait.
func (s *Server) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.close()
}

func (s *Server) close() {
	s.closed, s.store, s.fresh = true, nil, nil
	s.changed.Broadcast()
}

// Receive takes a message from the hub. It never waits for a task.
func (s *Server) Receive(data []byte) {
	m, err := hub.Decode(data)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err == nil && !s.closed {
		err = s.take(&m)
	}
	if err != nil {
		s.fail(m.Rank, err.Error())
	}
	s.changed.Broadcast()
}

func (s *Server) take(m *hub.Message) error {
	if _, asked := s.answers[m.Rank]; m.Kind == hub.KindAnswer && asked {
		s.answers[m.Rank] = m
		return nil
	}
	if m.Kind != hub.KindPairs && m.Kind != hub.KindBarrier || s.waiting < s.step.Local {
		return fmt.Errorf("the client sent a PMI message of the unexpected kind %d", m.Kind)
	}
	for _, pair := range m.Pairs {
		if old, known := s.store[pair.Key]; known {
			s.storeBytes -= hub.Pair{Key: pair.Key, Value: old}.Size()
		}
		if s.storeBytes += pair.Size(); s.storeBytes > hub.MaxStoreBytes {
			return hub.ErrStoreFull
		}
		s.store[pair.Key] = pair.Value
	}
	if m.Kind == hub.KindBarrier {
		s.waiting, s.barriers = 0, s.barriers+1
	}
	return nil
}

// fail asks the client to end the step, once. Tasks that wait go on waiting, since an error would
// only make each of them add its own complaint.
func (s *Server) fail(rank int, reason string) {
	if !s.closed {
		s.send(hub.Message{Kind: hub.KindAbort, Rank: rank, Text: reason}.Encode())
		s.close()
	}
}

func (s *Server) abort(rank int, reason string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.fail(rank, reason)
}

func (s *Server) leave(rank int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case s.waiting > 0:
		s.fail(rank, hub.ReasonGone)
	case s.gone == nil && !s.closed:
		s.gone = &rank
		s.send(hub.Message{Kind: hub.KindGone, Rank: rank}.Encode())
	}
}

// await is called with the mutex held.
func (s *Server) await(done func() bool) error {
	for !done() {
		if s.closed {
			return errClosed
		}
		s.changed.Wait()
	}
	return nil
}

func (s *Server) put(pair hub.Pair) error {
	if err := pair.Check(); err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.storeBytes+s.freshBytes+pair.Size() > hub.MaxStoreBytes {
		return hub.ErrStoreFull
	}
	s.fresh, s.freshBytes = append(s.fresh, pair), s.freshBytes+pair.Size()
	return nil
}

func (s *Server) get(key string) (string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if value, found := s.store[key]; found {
		return value, nil
	}
	return s.jobAttribute(key)
}

func (s *Server) jobAttribute(key string) (string, error) {
	switch {
	case key == "PMI_process_mapping" && s.step.Mapping != "":
		return s.step.Mapping, nil
	case key == "universeSize":
		return fmt.Sprint(s.step.Size), nil
	}
	return "", errNotFound
}

func (s *Server) barrier() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.gone != nil {
		s.fail(*s.gone, hub.ReasonGone)
	}
	if s.waiting++; s.waiting == s.step.Local && !s.closed {
		for _, data := range hub.EncodeBarrier(s.fresh) {
			s.send(data)
		}
		s.fresh, s.freshBytes = nil, 0
	}
	ended := s.barriers
	return s.await(func() bool { return s.barriers > ended })
}

func (s *Server) putNodeAttribute(pair hub.Pair) error {
	if err := pair.Check(); err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, known := s.attributes[pair.Key]; !known && len(s.attributes) >= hub.MaxNames {
		return fmt.Errorf("a node has at most %d attributes", hub.MaxNames)
	}
	s.attributes[pair.Key] = pair.Value
	s.changed.Broadcast()
	return nil
}

func (s *Server) nodeAttribute(key string, wait bool) (value string, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	found := false
	err = s.await(func() bool {
		value, found = s.attributes[key]
		return found || !wait
	})
	if err == nil && !found {
		err = errNotFound
	}
	return value, err
}

// askName publishes, withdraws or looks up the port of a service.
func (s *Server) askName(rank int, kind hub.Kind, service hub.Pair) (port string, err error) {
	if err := service.Check(); err != nil {
		return "", err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.answers[rank] = nil
	defer delete(s.answers, rank)
	s.send(hub.Message{Kind: kind, Rank: rank, Pairs: []hub.Pair{service}}.Encode())
	switch err := s.await(func() bool { return s.answers[rank] != nil }); {
	case err != nil:
		return "", err
	case len(s.answers[rank].Pairs) > 0:
		return s.answers[rank].Pairs[0].Value, nil
	case kind == hub.KindPublish:
		return "", fmt.Errorf("the name is taken, or the step has %d names", hub.MaxNames)
	}
	return "", errNotFound
}
