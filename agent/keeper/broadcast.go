package keeper

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/agent/privatedir"
	"github.com/sluice-hpc/sluice/agent/relay"
	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// dropLimit bounds the writing of one request, and how long its result is kept for a repeat.
const dropLimit = 10 * time.Minute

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
