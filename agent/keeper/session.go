package keeper

import (
	"bufio"
	"cmp"
	"net"
	"sync"
	"time"
)

// session is the keeper's side of an agent's connection. An agent that stops reading delays nothing.
type session struct {
	conn net.Conn

	mutex   sync.Mutex
	unsent  *Status
	pending chan struct{}
}

// message is what the listener tells the main loop. With neither field set, the agent has left.
type message struct {
	joined  *session
	command *Command
}

// listen serves one agent at a time, so that all of a dead agent's commands take effect before its
// successor learns the state.
func listen(listener net.Listener, messages chan<- message) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(tickInterval) // Out of descriptors or memory, which passes.
			continue
		}
		s := &session{conn: conn, pending: make(chan struct{}, 1)}
		go s.writeLoop()
		messages <- message{joined: s}
		for reader := bufio.NewReaderSize(conn, bufferBytes); ; {
			command := new(Command)
			if readFrame(reader, command) != nil {
				break
			}
			messages <- message{command: command}
		}
		messages <- message{}
	}
}

// send queues a status, or adds it to the one that is queued.
func (s *session) send(status Status) {
	s.mutex.Lock()
	if s.unsent == nil {
		s.unsent = &status
	} else {
		s.unsent.Ended = append(s.unsent.Ended, status.Ended...)
		s.unsent.Warning = cmp.Or(status.Warning, s.unsent.Warning)
	}
	s.mutex.Unlock()
	select {
	case s.pending <- struct{}{}:
	default:
	}
}

func (s *session) writeLoop() {
	for range s.pending {
		s.mutex.Lock()
		status := s.unsent
		s.unsent = nil
		s.mutex.Unlock()
		if status != nil {
			_ = writeFrames(s.conn, status) // The reader notices a lost agent, after its last command.
		}
	}
}

func (s *session) close() {
	close(s.pending)
	_ = s.conn.Close()
}
