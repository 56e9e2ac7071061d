package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	httpPort = "9100"
	// restartDelay is how long a part that ended by itself stays down, as under systemd.
	restartDelay = time.Second
	probeTimeout = 2 * time.Second
)

// part is one process of the cluster, alone on its machine, and kept running.
type part struct {
	*machine
	argv    []string
	logPath string

	mu      sync.Mutex
	process *os.Process
	exited  chan struct{}
	// held means that the part has been killed, and must stay down.
	held bool
	// ownExits counts the times that it ended without being killed.
	ownExits int
}

// start runs the part, and runs it again whenever it ends by itself.
func (p *part) start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = false
	return p.launch()
}

func (p *part) launch() error {
	log, err := os.OpenFile(p.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	cmd := p.command(p.argv...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		_ = log.Close()
		return err
	}
	exited := make(chan struct{})
	p.process, p.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // The status stays in ProcessState.
		fmt.Fprintf(log, "%s chaos: %s\n", time.Now().Format(time.RFC3339Nano), cmd.ProcessState)
		_ = log.Close()
		close(exited)
		time.Sleep(restartDelay)
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.held && p.exited == exited {
			p.ownExits++
			_ = p.launch() // If it fails, the next wait for readiness does too.
		}
	}()
	return nil
}

// kill ends the part with SIGKILL. It stays down until start.
func (p *part) kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = true
	_ = p.process.Kill() // It may be between two lives.
	<-p.exited
}

func (p *part) signal(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.process.Signal(signal) // It may be between two lives.
}

func (p *part) restarts() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ownExits
}

// get fetches one of the part's health pages.
func (p *part) get(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.address+":"+httpPort+path, nil)
	if err != nil {
		return "", err
	}
	// A transport of its own uses no proxy, and no connection from before a fault.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("%s: %w", p.name, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s%s: %s: %s", p.name, path, response.Status, body)
	}
	return string(body), err
}
