package keeper

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/agent/relay"
	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/internal/linelabel"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// openStreams makes the channels between the keeper and a rank. The command opens plain files itself.
func (r *rank) openStreams(command *launch) error {
	s := r.step
	if s.pmi != nil {
		socket, err := relay.Socket(r.spec.UID)
		if err != nil {
			return err
		}
		r.theirs[spawn.ExtraStream], r.ours = socket.Theirs, append(r.ours, socket.Ours)
		go s.pmi.Serve(r.Rank, socket.Ours)
	}
	if r.hasTerminal {
		return r.openTerminal()
	}
	if r.input != nil {
		pipe, err := relay.PipeTo(r.spec.UID)
		if err != nil {
			return err
		}
		r.theirs[0], r.ours = pipe.Theirs, append(r.ours, pipe.Ours)
		go r.input.ToPipe(pipe.Ours)
	}
	if err := r.openOutput(1, stepio.KindStdout, &command.Stdout); err != nil {
		return err
	}
	return r.openOutput(2, stepio.KindStderr, &command.Stderr)
}

func (r *rank) openTerminal() error {
	terminal, err := relay.Terminal(r.spec.UID, *r.step.launch.Terminal)
	if err != nil {
		return err
	}
	r.terminal.Store(terminal.Ours)
	r.theirs[0], r.theirs[1], r.theirs[2] = terminal.Theirs, terminal.Theirs, terminal.Theirs
	sink := r.toClient(stepio.KindStdout)
	sink.Unbuffered = true
	r.sources = append(r.sources, relay.NewSource(terminal.Ours, sink))
	go r.input.ToTerminal(terminal.Ours)
	return nil
}

// openOutput clears *file if the keeper is to write it.
func (r *rank) openOutput(descriptor int, kind stepio.Kind, file *string) (err error) {
	sink := r.toClient(kind)
	if *file != "" {
		if r.step.launch.LabelWidth == 0 || *file == os.DevNull {
			return nil
		}
		if sink, err = r.step.labelled.sink(r, *file); err != nil {
			return err
		}
		*file = ""
	}
	pipe, err := relay.PipeFrom(r.spec.UID)
	if err == nil {
		r.theirs[descriptor], r.sources = pipe.Theirs, append(r.sources, relay.NewSource(pipe.Ours, sink))
	}
	return err
}

func (r *rank) toClient(kind stepio.Kind) relay.Sink {
	outbox := &r.step.outbox
	return relay.Sink{
		AwaitRoom: outbox.AwaitRoom, Unbuffered: r.step.launch.Unbuffered,
		Write: func(text []byte) { outbox.Add(stepio.Record{Kind: kind, Rank: r.Rank, Data: text}) },
	}
}

func (r *rank) resize(window stepio.Window) {
	if terminal := r.terminal.Load(); terminal != nil {
		relay.Resize(terminal, window)
	}
}

func (r *rank) flush() {
	for _, source := range r.sources {
		source.Flush()
	}
}

func (r *rank) closeInput() {
	if r.input != nil {
		r.input.Close()
	}
}

func (r *rank) closeTheirs() { closeAll(r.theirs[:]...) }

func (r *rank) close() {
	for _, source := range r.sources {
		source.Close()
	}
	closeAll(r.ours...)
}

// closeAll is for pipes and the like, which lose nothing by a close. Some may be nil or closed.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// labelledFiles are the files of a step whose lines get labels. A helper writes each, as the user.
type labelledFiles struct {
	mutex sync.Mutex
	files map[string]*labelledFile
}

type labelledFile struct {
	mutex    sync.Mutex
	socket   *os.File
	lines    *linelabel.Writer
	lastRank int
}

func (f *labelledFiles) sink(r *rank, path string) (relay.Sink, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	file := f.files[path]
	if file == nil {
		socket, err := r.step.startCopier(path)
		if err != nil {
			return relay.Sink{}, err
		}
		if f.files == nil {
			f.files = map[string]*labelledFile{}
		}
		file = &labelledFile{socket: socket, lines: linelabel.NewWriter(socket, r.step.launch.LabelWidth)}
		f.files[path] = file
	}
	return relay.Sink{Unbuffered: r.step.launch.Unbuffered, Write: func(text []byte) {
		file.mutex.Lock()
		defer file.mutex.Unlock()
		file.lastRank = r.Rank
		_ = file.lines.Write(r.Rank, text) // The helper says why it stopped.
	}}, nil
}

// startCopier returns a socket whose text a helper appends to a file.
func (s *step) startCopier(path string) (*os.File, error) {
	socket, err := relay.Socket(s.spec.UID)
	if err != nil {
		return nil, err
	}
	defer closeAll(socket.Theirs)
	p := spawn.New(socket.Theirs, nil, socket.Theirs)
	s.cell.Visit(p)
	p.Become(s.spec.UID, s.spec.GID, s.spec.Groups)
	p.Umask(s.launch.Umask)
	makeParents(p, path)
	if err := runHelper(p, helperCopy, path); err != nil {
		closeAll(socket.Ours)
		return nil, err
	}
	// A file that takes nothing must not hold up a step that has been stopped.
	context.AfterFunc(s.waiting, func() {
		_ = socket.Ours.SetDeadline(time.Now().Add(time.Duration(s.spec.Step.KillWait)*time.Second + 5*stallLimit))
	})
	return socket.Ours, nil
}

// close waits until all is written, and returns the helpers' complaints.
func (f *labelledFiles) close() (complaints []byte) {
	for _, file := range f.files {
		_ = file.lines.EndLine(file.lastRank)
		complaint, _ := io.ReadAll(io.LimitReader(relay.EndWrites(file.socket), maxComplaintBytes))
		complaints = append(complaints, complaint...)
		closeAll(file.socket)
	}
	return complaints
}
