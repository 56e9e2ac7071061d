package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/internal/health"
	"github.com/sluice-hpc/sluice/internal/statedir"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	pollInterval = 50 * time.Millisecond
	// stopPatience is how long sluiced gets to stop in good order.
	stopPatience = time.Minute
	logTailBytes = 4 << 10
)

// cluster is a "sluiced up" in a temporary folder, on loopback.
type cluster struct {
	root, programs, profile string
	dir                     statedir.Dir
	// url is the bus's, and http the address of the metrics.
	url, http string
	client    *client.Client

	process *os.Process
	// ended is closed once the process has gone.
	ended chan struct{}
}

func newCluster(ctx context.Context, p plan) (*cluster, error) {
	root, err := os.MkdirTemp("", "sluice-fleet-")
	if err != nil {
		return nil, err
	}
	c := &cluster{root: root, programs: p.programs, profile: p.profile, dir: statedir.Dir(filepath.Join(root, "state"))}
	if err = os.WriteFile(c.confPath(), []byte(p.conf()), 0o644); err == nil && c.programs == "" {
		c.programs = root
		const tools = "github.com/sluice-hpc/sluice/tools/"
		_, err = output(exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", root+"/", tools+"sluice", tools+"sluiced"))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(root))
	}
	return c, nil
}

func (c *cluster) confPath() string { return filepath.Join(c.root, "slurm.conf") }

// up starts the cluster, or starts it again, and returns once it answers.
func (c *cluster) up(ctx context.Context) (err error) {
	if c.http, err = freeAddress(); err != nil {
		return err
	}
	args := []string{"up", "--state", string(c.dir), "--conf", c.confPath(), "--clickhouse", "embedded", "--http", c.http}
	if c.profile != "" {
		args = append(args, "--cpu-profile", c.profile)
	}
	var console strings.Builder
	cmd := exec.Command(filepath.Join(c.programs, "sluiced"), args...)
	cmd.Stderr, cmd.WaitDelay = &console, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	c.process, c.ended = cmd.Process, ended
	go func() {
		_ = cmd.Wait() // Its console says more than its status.
		close(ended)
	}()
	err = c.await(ctx, "sluiced to be ready", func() (bool, error) { return health.Probe(ctx, "http://"+c.http+"/readyz") == nil, nil })
	if errors.Is(err, errEnded) {
		return fmt.Errorf("%w: %s", err, &console)
	} else if err != nil {
		return err
	}
	return c.connect(ctx)
}

func (c *cluster) connect(ctx context.Context) error {
	settings, err := c.dir.Settings()
	if err != nil {
		return err
	}
	url := fmt.Sprint("nats://127.0.0.1:", settings.BusPort)
	if c.url != "" && url != c.url {
		return errors.New("another program took the bus's port during the restart")
	}
	c.url = url
	noEnv := func(string) string { return "" }
	c.client, err = client.Connect(ctx, client.WithEnv(noEnv), client.WithURL(url), client.WithSocket(c.dir.Socket()), client.WithRetry(time.Minute))
	return err
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

var errEnded = errors.New("sluiced has ended")

// await repeats a check until it holds or fails.
func (c *cluster) await(ctx context.Context, what string, holds func() (bool, error)) error {
	for {
		if done, err := holds(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		case <-c.ended:
			return errEnded
		case <-time.After(pollInterval):
		}
	}
}

// end sends sluiced a signal, if it runs, and waits until it has gone.
func (c *cluster) end(signal syscall.Signal) {
	if c.client != nil {
		c.client.Close()
	}
	if c.process == nil {
		return
	}
	// Both fail only for a process that has ended.
	_ = c.process.Signal(signal)
	force := time.AfterFunc(stopPatience, func() { _ = c.process.Kill() })
	defer force.Stop()
	<-c.ended
}

// close leaves nothing behind. After a failure it first shows the end of the cluster's log.
func (c *cluster) close(failed bool) error {
	c.end(syscall.SIGTERM)
	if text, err := os.ReadFile(c.dir.Log()); failed && err == nil {
		fmt.Fprintf(os.Stderr, "the end of sluiced.log:\n%s", text[max(0, len(text)-logTailBytes):])
	}
	return os.RemoveAll(c.root)
}

// sluice runs a command against the cluster, and no other.
func (c *cluster) sluice(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(c.programs, "sluice"), args...)
	cmd.Env = []string{"SLUICE_URL=" + c.url, "SLUICE_SOCKET=" + c.dir.Socket()}
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	text, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, text)
	}
	return string(text), nil
}
