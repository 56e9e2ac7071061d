package identity

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-hpc/sluice/internal/tokensocket"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// stranger is a uid with no passwd entry.
const stranger = 1_234_567

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// TestMain lets a test run this program as another user, to ask a socket for a token.
func TestMain(m *testing.M) {
	if socket := os.Getenv("TEST_TOKEN_SOCKET"); socket != "" {
		reply, err := tokensocket.Fetch(context.Background(), socket, tokensocket.Request{User: os.Args[1]})
		fmt.Print(reply.User, " ", err)
		return
	}
	m.Run()
}

func serve(t *testing.T, path string) *Keys {
	t.Helper()
	keys := must(LoadOrCreateKeys(t.TempDir()))
	server := must(ListenTokens(path, keys))
	served := make(chan error)
	go func() { served <- server.Serve(t.Context()) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
		if _, err := os.Lstat(path); err == nil {
			t.Error("the socket was left behind")
		}
	})
	return keys
}

func TestKeysAreKeptAndPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	first, second := must(LoadOrCreateKeys(dir)), must(LoadOrCreateKeys(dir))
	if !bytes.Equal(first.Secret("a"), second.Secret("a")) || bytes.Equal(first.Secret("a"), first.Secret("b")) {
		t.Error("a secret must depend on its purpose and on nothing else")
	}
	path := filepath.Join(dir, keyFile)
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("the key's mode is %v", mode)
	}
	for _, c := range []struct {
		harm func() error
		want string
	}{
		{func() error { return os.Truncate(path, 0) }, "damaged"},
		{func() error { return os.Chmod(path, 0o644) }, "chmod 600"},
	} {
		if err := c.harm(); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadOrCreateKeys(dir); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestLookupUser(t *testing.T) {
	for _, name := range []string{"root", "0"} {
		if got := must(LookupUser(name)); got.Name != "root" || got.UID != 0 || got.Groups[0] != (Group{"root", 0}) || !filepath.IsAbs(got.Shell) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	if got := must(LookupUser("1234567")); got.Name != "1234567" || got.UID != stranger || got.GID != noGroup {
		t.Errorf("a uid with no entry: got %+v", got)
	}
	for _, name := range []string{"", "no such user", "root\x00x", "-1", "4294967295", "4294967296"} {
		if got, err := LookupUser(name); !api.HasCode(err, api.CodeInvalidUser) {
			t.Errorf("%q: got %+v, %v", name, got, err)
		}
	}
}

func TestTheSocketNamesItsCaller(t *testing.T) {
	deep := filepath.Join(t.TempDir(), strings.Repeat("d", 200))
	if err := os.Mkdir(deep, 0o700); err != nil {
		t.Fatal(err)
	}
	self := must(LookupUID(uint32(os.Getuid()))).Name
	for _, path := range []string{filepath.Join(t.TempDir(), "s"), filepath.Join(deep, "s")} {
		keys := serve(t, path)
		for asked, want := range map[string]string{"": self, "1234567": "1234567", "0": "root"} {
			reply := must(tokensocket.Fetch(t.Context(), path, tokensocket.Request{User: asked}))
			if who := must(keys.Verify(reply.Token)); who != (Principal{Role: RoleUser, Name: want}) || reply.User != want {
				t.Errorf("asked for %q: got %+v and %q", asked, who, reply.User)
			}
		}
		for request, want := range map[tokensocket.Request]api.Code{
			{User: "no such user"}:            api.CodeInvalidUser,
			{User: strings.Repeat("x", 2000)}: api.CodeBadRequest,
			{Lifespan: -1}:                    api.CodeBadRequest,
			{Lifespan: 1 << 62}:               api.CodeBadRequest,
		} {
			if _, err := tokensocket.Fetch(t.Context(), path, request); !api.HasCode(err, want) {
				t.Errorf("%.40v: got %v, want %s", request, err, want)
			}
		}
	}
}

func TestAnOrdinaryUserGetsOnlyTheirOwnToken(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("needs root, to run a process as another user")
	}
	dir := t.TempDir()
	if err := os.Chmod(filepath.Dir(dir), 0o755); err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(dir, "s")
	serve(t, socket)
	for asked, want := range map[string]string{"": "1234567 <nil>", "1234567": "1234567 <nil>", "root": " Access/permission denied"} {
		child := exec.Command("/proc/self/exe", asked)
		child.Env, child.Dir = []string{"TEST_TOKEN_SOCKET=" + socket}, dir
		child.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: stranger, Gid: stranger}}
		if got := string(must(child.Output())); got != want {
			t.Errorf("asked for %q: got %q, want %q", asked, got, want)
		}
	}
}

func TestOnlyAStaleSocketIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	err := tokensocket.WithAddress(path, func(address string) error {
		dead := must(net.ListenUnix("unix", &net.UnixAddr{Name: address}))
		dead.SetUnlinkOnClose(false)
		return dead.Close()
	})
	if err != nil {
		t.Fatal(err)
	}
	keys := serve(t, path)
	file := must(os.Create(path + ".txt"))
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	for taken, want := range map[string]string{path: "another process", file.Name(): "not a socket"} {
		if _, err := ListenTokens(taken, keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must(tokensocket.Fetch(t.Context(), path, tokensocket.Request{}))
}
