package bus

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/pause"
)

const (
	// spaceNeeded must be free before a server stores again, so that it does not fail again at once.
	spaceNeeded = 8 << 20
	spacePoll   = 500 * time.Millisecond
	// peersFirst lets the other servers store a write before this one refuses it.
	peersFirst = time.Second
	// storedSubjects covers every stream.
	storedSubjects = "sluice.>"
	// headSubjects is where a writer asks how far a stream has come, as it does before it writes.
	headSubjects = "$JS.API.STREAM.INFO.*"
)

// outlastFullDisks restarts the NATS server when space returns. After one write that fails for lack
// of space, JetStream stores nothing and answers nothing for as long as its server lives.
func (s *Server) outlastFullDisks(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.running.Load().log.full:
		}
		refusal := fmt.Errorf("the disk of bus server %s is full", s.member.Name)
		s.trouble.Store(&refusal)
		s.logger.Error("the disk is full; this server stores nothing until there is space", "folder", s.options.StoreDir)
		stopRefusing := s.refuseWrites(refusal)
		for pause.For(ctx, spacePoll) == nil && probeSpace(s.options.StoreDir) != nil { //nolint:revive // Waiting is all there is to do.
		}
		stopRefusing()
		if s.restart(ctx) {
			s.trouble.Store(nil)
			s.logger.Info("the disk has space again")
		}
	}
}

// restart reports false only if ctx ended first.
func (s *Server) restart(ctx context.Context) bool {
	for said := ""; ctx.Err() == nil; _ = pause.For(ctx, spacePoll) {
		s.stopNATS()
		err := s.startNATS()
		if err == nil {
			return true
		}
		if s.trouble.Store(&err); err.Error() != said {
			said = err.Error()
			s.logger.Error("cannot start the bus again", "error", err)
		}
	}
	return false
}

// refuseWrites answers in JetStream's place, so that users hear why their work is not taken.
func (s *Server) refuseWrites(cause error) (stop func()) {
	answer := fmt.Appendf(nil, `{"error":{"code":503,"err_code":%d,"description":%q}}`, server.JSStreamStoreFailedF, cause.Error())
	delay := peersFirst
	if len(s.member.Peers) == 0 {
		delay = 0
	}
	login := staffOf(s.options.Keys, logAccount)
	conn, err := s.dial("refusals", nats.Nkey(login.public, login.pair.Sign))
	refuse := func(subjects string, delay time.Duration) error {
		_, err := conn.Subscribe(subjects, func(request *nats.Msg) {
			if reply := request.Reply; reply != "" {
				time.AfterFunc(delay, func() { _ = conn.Publish(reply, answer) }) // Unheard, the writer times out.
			}
		})
		return err
	}
	if err == nil {
		err = errors.Join(refuse(storedSubjects, delay), refuse(headSubjects, peersFirst))
	}
	if err != nil {
		s.logger.Warn("writers will not be told that the disk is full", "error", err)
	}
	return conn.Close
}

// probeSpace writes a file, since quotas do not show in a file system's free space.
func probeSpace(dir string) error {
	path := filepath.Join(dir, "space-probe")
	return errors.Join(os.WriteFile(path, make([]byte, spaceNeeded), 0o600), os.Remove(path))
}
