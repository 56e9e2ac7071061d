package deploy_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/clustertest"
)

// patience is generous, since other tests share the machine.
const patience = 3 * time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// site is a folder in which an administrator runs the parts of a cluster.
type site struct {
	t        *testing.T
	dir      string
	programs string
	parts    []*part
}

// freeAddress is below the kernel's range for outgoing connections, which could take the port of a
// part that is down. The loopback address is this process's own, so other tests cannot either.
var freeAddress = func() func() string {
	pid, port := os.Getpid(), 20000
	host := net.IPv4(127, byte(1+pid>>16), byte(pid>>8), byte(pid)).String()
	return func() string {
		port++
		return net.JoinHostPort(host, strconv.Itoa(port))
	}
}()

func (s *site) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, append(clustertest.Environ(), "SLUICE_RETRY="+patience.String())
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (s *site) sluiced(line string) *exec.Cmd {
	return s.command(filepath.Join(s.programs, "sluiced"), strings.Fields(line)...)
}

// user prepares one of the commands of the login machine.
func (s *site) user(name string, args ...string) *exec.Cmd {
	return s.command(filepath.Join(s.dir, "login", "bin", name), args...)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

// part is a process that can be killed and started again.
type part struct {
	*exec.Cmd
	log, http string
	prepare   func() *exec.Cmd
}

// start runs a verb of sluiced, with health checks and a log in JSON.
func (s *site) start(line string) *part {
	address := freeAddress()
	p := s.launch(func() *exec.Cmd { return s.sluiced(line + " --log-format json --http " + address) })
	p.http = "http://" + address
	s.parts = append(s.parts, p)
	return p
}

func (s *site) launch(prepare func() *exec.Cmd) *part {
	p := &part{log: filepath.Join(s.t.TempDir(), "log"), prepare: prepare}
	p.restart(s.t)
	s.t.Cleanup(func() {
		p.kill()
		if text := must(os.ReadFile(p.log)); s.t.Failed() {
			s.t.Logf("%s:\n%s", p.Cmd, text[max(0, len(text)-4000):])
		}
	})
	return p
}

func (p *part) restart(t *testing.T) {
	t.Helper()
	log := must(os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	p.Cmd = p.prepare()
	p.Stderr = log
	check(t, p.Start())
	check(t, log.Close())
}

func (p *part) kill() { _, _ = p.Process.Kill(), p.Wait() }

// get returns the status 0 while the part does not answer.
func (p *part) get(path string) (status int, body string) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	response, err := client.Get(p.http + path)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// metric returns -1 for a series that is not there.
func (p *part) metric(series string) float64 {
	_, body := p.get("/metrics")
	for line := range strings.Lines(body) {
		if value, found := strings.CutPrefix(line, series+" "); found {
			return must(strconv.ParseFloat(strings.TrimSpace(value), 64))
		}
	}
	return -1
}

func (s *site) awaitReady(t *testing.T) {
	t.Helper()
	for _, p := range s.parts {
		await(t, fmt.Sprint(p.Cmd, " is ready"), func() bool {
			status, _ := p.get("/readyz")
			return status == http.StatusOK
		})
	}
}
