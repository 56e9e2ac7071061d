// Package credential makes and reads the file that a part of a cluster on many machines starts from:
// where the bus is, which authority signed its certificate, and the holder's secret.
package credential

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

// Credential follows its file: each use of the secret sees the file as it is then.
type Credential struct {
	path string

	mu   sync.Mutex
	file *file
	// seen is the version of the file that was last looked at, whether or not it was usable.
	seen os.FileInfo
}

// Load reads a credential of any kind.
func Load(path string) (*Credential, error) {
	if path == "" {
		return nil, errors.New("name a credential with --cred")
	}
	seen, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return &Credential{path: path, file: f, seen: seen}, nil
}

// LoadServer is Load for a part that needs the cluster's own keys.
func LoadServer(path string) (*Credential, error) {
	c, err := Load(path)
	if err != nil {
		return nil, err
	}
	return c, c.requireServer()
}

func (c *Credential) requireServer() error {
	if machine := c.current().Machine; machine != nil {
		return fmt.Errorf("%s is the credential of the machine %s, and this needs %s", c.path, machine.Name, serverFile)
	}
	return nil
}

// current keeps the last usable content, so that a file which is half copied stops nothing.
func (c *Credential) current() *file {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := os.Stat(c.path)
	if err != nil || sameVersion(info, c.seen) {
		return c.file
	}
	c.seen = info
	next, err := readFile(c.path)
	if err == nil && (next.CA != c.file.CA || next.holder() != c.file.holder()) {
		err = fmt.Errorf("%s is now for another cluster or holder, which takes a restart", c.path)
	}
	if err != nil {
		slog.Warn("keeping the earlier credential", "error", err)
		return c.file
	}
	slog.Info("read the new credential", "path", c.path)
	c.file = next
	return next
}

// sameVersion goes by the time of any change, since a new owner can be what makes a file readable.
func sameVersion(a, b os.FileInfo) bool {
	return os.SameFile(a, b) && a.Sys().(*syscall.Stat_t).Ctim == b.Sys().(*syscall.Stat_t).Ctim && a.Size() == b.Size() && a.Mode() == b.Mode()
}

// holder is zero for a server.
func (f *file) holder() identity.Machine {
	if f.Machine == nil {
		return identity.Machine{}
	}
	return identity.Machine{Name: f.Machine.Name, Node: f.Machine.Node}
}

type signer interface {
	identity.UserSigner
	MachineToken(role identity.Role, name string) string
	Secret(purpose string) []byte
}

func (c *Credential) signer() signer {
	f := c.current()
	if f.Machine != nil {
		return f.Machine
	}
	return f.Keys
}

// Node is the node whose credential this is, or empty.
func (c *Credential) Node() string {
	if holder := c.current().holder(); holder.Node {
		return holder.Name
	}
	return ""
}

// Replicas is how many copies the bus can keep of a stream.
func (c *Credential) Replicas() int { return len(c.current().Servers) }

// URL lists the bus's servers.
func (c *Credential) URL() string {
	return c.Target().URL
}

// Secret derives 32 bytes for one purpose. A server's credential gives the same on every machine and
// after every rotation; any other gives bytes of its own.
func (c *Credential) Secret(purpose string) []byte { return c.signer().Secret(purpose) }

// UserToken lets its holder act as user.
func (c *Credential) UserToken(user string, lifespan time.Duration) string {
	return c.signer().UserToken(user, lifespan)
}

// RevocableToken is a UserToken for keeping.
func (c *Credential) RevocableToken(user string, lifespan time.Duration, link bool) string {
	return c.signer().RevocableToken(user, lifespan, link)
}

// ClusterKeys are as they are now. Only a server's credential has them.
func (c *Credential) ClusterKeys() *identity.Keys { return c.current().Keys }

// Target is the way to the bus.
func (c *Credential) Target() busdial.Target {
	f := c.current()
	return f.target(f.Servers...)
}

// ListenTokens makes the socket that gives this machine's users their tokens.
func (c *Credential) ListenTokens(socketPath string) (*identity.TokenServer, error) {
	return identity.ListenTokens(socketPath, c)
}

// Announce writes the files in dir that lead commands to the cluster, and returns the variables that do so.
func (c *Credential) Announce(dir statedir.Dir) (env []string, err error) {
	target := c.Target()
	return dir.AnnounceTLS(target.URL, target.CA)
}

// ConnectService connects a service to the account of users and agents. It waits for the bus until ctx ends.
func (c *Credential) ConnectService(ctx context.Context, name string) (*nats.Conn, error) {
	return c.connect(ctx, identity.RoleService, name)
}

// ConnectLog connects a service to the account that has JetStream. It waits for the bus until ctx ends.
func (c *Credential) ConnectLog(ctx context.Context, name string) (*nats.Conn, error) {
	return c.connect(ctx, identity.RoleLog, name)
}

// ConnectAgent connects node's agent. It waits for the bus until ctx ends.
func (c *Credential) ConnectAgent(ctx context.Context, node string) (*nats.Conn, error) {
	return c.connect(ctx, identity.RoleAgent, node)
}

func (c *Credential) connect(ctx context.Context, role identity.Role, name string) (*nats.Conn, error) {
	// The bus would refuse too, but without saying why.
	if role != identity.RoleAgent || name != c.Node() {
		if err := c.requireServer(); err != nil {
			return nil, fmt.Errorf("connect as the %s %s: %w", role, name, err)
		}
	}
	token := func() string { return c.signer().MachineToken(role, name) }
	return bus.Connect(ctx, c.Target(), identity.Principal{Role: role, Name: name}, token)
}
