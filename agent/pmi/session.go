package pmi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	hub "github.com/sluice-hpc/sluice/internal/pmi"
)

// session is the talk with one task. It starts in PMI-1, whose first request may switch to PMI-2,
// and starts afresh after a finalize, since a task may run one MPI program after another.
type session struct {
	*Server
	rank     int
	in       *bufio.Reader
	version2 bool
}

// Serve answers a task until its socket closes, or the step is aborted or over.
func (s *Server) Serve(rank int, socket io.ReadWriter) {
	task := &session{Server: s, rank: rank, in: bufio.NewReaderSize(socket, maxRequestBytes)}
	var err error
	for err == nil {
		var answer []byte
		if answer, err = task.next(); err == nil {
			_, err = socket.Write(answer)
		}
	}
	if errors.Is(err, errProtocol) {
		s.abort(rank, err.Error())
	} else {
		s.leave(rank)
	}
}

func (s *session) next() ([]byte, error) {
	if s.version2 {
		fields, err := readMessage(s.in)
		if err != nil {
			return nil, err
		}
		answer, err := s.answer2(fields)
		return answer.message(), err
	}
	fields, err := readLine(s.in)
	if err != nil {
		return nil, err
	}
	answer, err := s.answer1(fields)
	return answer.line(), err
}

// abortFor gives no answer, since the client is about to kill the task.
func (s *session) abortFor(exitCode, message string) error {
	reason := "it aborted the MPI program"
	if exitCode != "" {
		reason += fmt.Sprintf(" with code %.11s", exitCode)
	}
	if message = strings.TrimSpace(message); message != "" {
		reason += fmt.Sprintf(": %.200s", message)
	}
	s.abort(s.rank, reason)
	return errClosed
}

// ring tells each task what its two neighbours in the order of ranks offer it.
func (s *session) ring(toLeft, toRight string) (fromLeft, fromRight string, err error) {
	key := func(side string, rank int) string {
		return fmt.Sprint("\x00ring-", side, (rank+s.step.Size)%s.step.Size)
	}
	err = errors.Join(s.put(hub.Pair{Key: key("left", s.rank), Value: toLeft}), s.put(hub.Pair{Key: key("right", s.rank), Value: toRight}))
	if err == nil {
		err = s.barrier()
	}
	if err != nil {
		return "", "", err
	}
	fromLeft, leftErr := s.get(key("right", s.rank-1))
	fromRight, rightErr := s.get(key("left", s.rank+1))
	return fromLeft, fromRight, errors.Join(leftErr, rightErr)
}
