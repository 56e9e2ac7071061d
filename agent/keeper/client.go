package keeper

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

const (
	// attachTimeout leaves a new keeper time to sweep up after a dead one.
	attachTimeout = 3 * sweepPatience
	attachPoll    = 2 * time.Millisecond
	// respawnDelay is the pause before another keeper is tried, when one gave way to its predecessor.
	respawnDelay = 20 * time.Millisecond
	bufferBytes  = 64 << 10
)

// Client is an agent's connection to its keeper.
type Client struct {
	// Initial is what the keeper had when the client attached.
	Initial Status
	// Ended brings later outcomes. It is closed when the keeper has gone.
	Ended <-chan []Outcome

	conn   net.Conn
	writer *bufio.Writer
}

// Attach connects to the keeper of dir. If there is none, it starts command with dir as its last
// argument. The keeper's warnings go to log.
func Attach(ctx context.Context, dir string, command []string, log *slog.Logger) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	var exited <-chan error
	for {
		client, dialErr := dial(ctx, dir, log)
		if dialErr == nil {
			return client, nil
		}
		if exited == nil {
			var err error
			if exited, err = startKeeper(dir, command); err != nil {
				return nil, fmt.Errorf("start the keeper: %w", err)
			}
		}
		select {
		case err := <-exited:
			if err != nil {
				return nil, fmt.Errorf("the keeper failed (%w): %s", err, lastLine(filepath.Join(dir, logName)))
			}
			exited = nil
			time.Sleep(respawnDelay)
		case <-time.After(attachPoll):
		case <-ctx.Done():
			return nil, fmt.Errorf("reach the keeper of %s: %w", dir, dialErr)
		}
	}
}

func startKeeper(dir string, command []string) (exited <-chan error, err error) {
	log, err := os.OpenFile(filepath.Join(dir, logName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(command[0], slices.Concat(command[1:], []string{dir})...)
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	result := make(chan error, 1)
	go func() { result <- cmd.Wait() }()
	return result, nil
}

func lastLine(path string) []byte {
	text, _ := os.ReadFile(path) // It only adds to an error.
	text = bytes.TrimSpace(text)
	return text[bytes.LastIndexByte(text, '\n')+1:]
}

// withSocketPath gives use a name for the socket that fits in sun_path, however long dir is.
func withSocketPath[T any](dir, name string, use func(path string) (T, error)) (result T, err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return result, err
	}
	defer func() { _ = folder.Close() }()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name))
}

func dialSocket(path string) (net.Conn, error) { return net.Dial("unix", path) }

func dial(ctx context.Context, dir string, log *slog.Logger) (*Client, error) {
	conn, err := withSocketPath(dir, socketName, dialSocket)
	if err != nil {
		return nil, err
	}
	ended := make(chan []Outcome, 64)
	c := &Client{Ended: ended, conn: conn, writer: bufio.NewWriterSize(conn, bufferBytes)}
	reader := bufio.NewReaderSize(conn, bufferBytes)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := readFrame(reader, &c.Initial); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	go func() {
		defer close(ended)
		for {
			var status Status
			if readFrame(reader, &status) != nil {
				return
			}
			if status.Warning != "" {
				log.Warn(status.Warning)
			}
			ended <- status.Ended
		}
	}()
	return c, nil
}

// Send hands commands to the keeper, which carries them out even if this process dies next. If the
// keeper has gone, Ended closes.
func (c *Client) Send(commands []Command) {
	var err error
	for i := 0; i < len(commands) && err == nil; i++ {
		err = writeFrames(c.writer, &commands[i])
	}
	if err != nil || c.writer.Flush() != nil {
		_ = c.conn.Close()
	}
}

// Close detaches. The keeper stays for as long as it has tasks.
func (c *Client) Close() {
	_ = c.conn.Close()
	for range c.Ended { //nolint:revive // Draining lets the reader return.
	}
}
