package keeper

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice-hpc/sluice/agent/filedrop"
	"github.com/sluice-hpc/sluice/agent/oci"
	"github.com/sluice-hpc/sluice/agent/privatedir"
	"github.com/sluice-hpc/sluice/agent/relay"
	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// The keeper never opens a user's file. It runs its own program as the user, with one of these
// words and further arguments in place of its folder.
const (
	helperCopy      = "append-to"
	helperBroadcast = "broadcast-on"
	helperContainer = "contain"
	helperAround    = "around"
)

const (
	maxComplaintBytes = 8 << 10
	// dropLimit bounds the writing of one request, and how long its result is kept for a repeat.
	dropLimit = 10 * time.Minute
)

// helperCommand names the program by a link that lasts through an upgrade, and that any user can follow.
func helperCommand(words ...string) []string {
	return slices.Concat([]string{"/proc/self/exe"}, os.Args[1:len(os.Args)-1], words)
}

func runHelper(p *spawn.Plan, job, argument string) error {
	argv := helperCommand(job, argument)
	p.Exec(argv[:1], argv, nil, "")
	return p.Run(new(atomic.Int32))
}

func helperMain(job string, args []string) int {
	var err error
	status := 0
	switch job {
	case helperAround:
		status, err = runAround(args[0], args[1], args[2:])
	case helperContainer:
		return oci.Main(args)
	case helperCopy:
		err = appendTo(args[0])
	case helperBroadcast:
		var request stepio.BroadcastRequest
		if err = readFrame(bufio.NewReader(os.Stdin), &request); err == nil {
			err = writeFrames(os.Stdout, &api.Refusal{Error: filedrop.Write(args[0], &request)})
		}
	default:
		err = fmt.Errorf("the keeper has no helper named %q", job)
	}
	if err != nil {
		if fmt.Fprint(os.Stderr, errorLine(err.Error())); job != helperAround {
			return 1
		}
	}
	return status
}

func appendTo(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return fmt.Errorf("Could not open output file: %w", err)
	}
	// Other nodes may append too, so each write is of whole lines where it can be.
	lines, out := bufio.NewReaderSize(os.Stdin, 2*stepio.MaxLineBytes), []byte(nil)
	for err == nil {
		var line []byte
		if line, err = lines.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull) {
			err = nil
		}
		if out = append(out, line...); lines.Buffered() == 0 || len(out) >= bufferBytes {
			if _, err := file.Write(out); err != nil {
				return err
			}
			out = out[:0]
		}
	}
	return file.Close()
}

// drops remembers each broadcast's latest request, so that a repeat gets the first one's result.
type drops struct {
	mutex  sync.Mutex
	latest map[dropKey]*drop
}

type dropKey struct {
	id     ID
	sender string
}

type drop struct {
	serial uint64
	done   chan struct{}
	err    error
}

func (k *keeper) broadcast(ctx context.Context, call *Call, request *stepio.BroadcastRequest) error {
	if refusal := api.CheckClient(request.Batch.Sender); refusal != nil {
		return refusal
	}
	folders, err := k.foldersFor(call)
	if err != nil {
		return err
	}
	key, all := dropKey{call.ID, request.Batch.Sender}, &k.drops
	all.mutex.Lock()
	d := all.latest[key]
	if d == nil || d.serial < request.Batch.Serial {
		if d == nil {
			time.AfterFunc(dropLimit, func() { all.expire(key, 0) })
		}
		d = &drop{serial: request.Batch.Serial, done: make(chan struct{})}
		all.latest[key] = d
		go func() {
			defer close(d.done)
			d.err = writePieces(call, folders, request)
		}()
	}
	all.mutex.Unlock()
	select {
	case <-d.done:
		return d.err
	case <-ctx.Done():
		return api.Errorf(api.CodeUnavailable, "the node is still writing")
	}
}

// expire forgets a broadcast that has sent nothing since serial.
func (all *drops) expire(key dropKey, serial uint64) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if latest := all.latest[key].serial; latest != serial {
		time.AfterFunc(dropLimit, func() { all.expire(key, latest) })
		return
	}
	delete(all.latest, key)
}

// foldersFor returns what the job that a call is about sees in place of the node's shared folders.
func (k *keeper) foldersFor(call *Call) (folders privatedir.Set, err error) {
	held := true
	if call.Confined {
		k.do(func() { folders, held, err = k.warden.Folders(call.ID.RunID()) })
	}
	if !held {
		err = ErrNoSuchTask
	}
	return folders, err
}

func writePieces(call *Call, folders privatedir.Set, request *stepio.BroadcastRequest) error {
	user := call.As
	socket, err := relay.Socket(user.UID)
	if err != nil {
		return err
	}
	defer closeAll(socket.Ours)
	p := spawn.New(socket.Theirs, socket.Theirs)
	folders.Enter(p)
	p.Become(user.UID, user.GID, user.Groups)
	err = runHelper(p, helperBroadcast, call.Node)
	closeAll(socket.Theirs)
	if err == nil {
		err = errors.Join(socket.Ours.SetDeadline(time.Now().Add(dropLimit)), writeFrames(socket.Ours, request))
	}
	var result api.Refusal
	if err == nil {
		err = readFrame(bufio.NewReader(io.LimitReader(socket.Ours, maxComplaintBytes)), &result)
	}
	if err == nil && result.Error != nil {
		return result.Error
	}
	return err
}
