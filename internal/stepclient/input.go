package stepclient

import (
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// AllTasks is the rank that sends input to every task that reads the client's stream.
const AllTasks = -1

// Feed copies input to one rank or to AllTasks, as fast as the slowest of them reads. At its end, or
// at an error, the client that started the step closes the tasks' input. Feed returns then, or when no
// task reads any more, and it reads nothing if none ever did. Call it once, in a goroutine of its own.
func (s *Step) Feed(input io.Reader, rank int) error {
	readers := slices.DeleteFunc(slices.Clone(s.links), func(l *link) bool { return !l.takesInput() })
	if len(readers) == 0 {
		return nil
	}
	buffer := make([]byte, min(max(sharedBytes/len(readers), minNodeBytes), stepio.MaxInputBytes))
	for len(readers) > 0 {
		n, err := input.Read(buffer)
		request := stepio.InputRequest{Data: buffer[:n], End: err != nil && !s.follow}
		if rank != AllTasks {
			request.Rank = &rank
		}
		if n > 0 || request.End {
			readers = feedAll(readers, request)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// feedAll returns the nodes that want more.
func feedAll(readers []*link, request stepio.InputRequest) []*link {
	var sends sync.WaitGroup
	for i, l := range readers {
		sends.Go(func() {
			if !l.feed(request) {
				readers[i] = nil
			}
		})
	}
	sends.Wait()
	return slices.DeleteFunc(readers, func(l *link) bool { return l == nil })
}

func (l *link) takesInput() bool {
	return l.Launch == nil || l.Launch.Terminal != nil ||
		slices.ContainsFunc(l.Launch.Tasks, func(t stepio.Task) bool { return t.Stdin == "" })
}

func (l *link) feed(request stepio.InputRequest) (wantsMore bool) {
	l.inputSerial++
	request.RunID, request.Batch = l.RunID, stepio.Batch{Sender: l.step.sender, Serial: l.inputSerial}
	for {
		var reply stepio.InputReply
		if err := l.push(question{node: l.Name, op: stepio.OpInput, request: &request, reply: &reply}); err != nil || !reply.Full {
			return err == nil && !reply.Closed
		}
	}
}
