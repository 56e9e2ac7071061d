package credential_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/internal/identity"
)

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestParseServers(t *testing.T) {
	want := []credential.Server{{Host: "a", Port: 4222, RoutePort: 6222}, {Host: "::1", Port: 5000, RoutePort: 7000}, {Host: "10.0.0.1", Port: 1, RoutePort: 2001}}
	if got := must(credential.ParseServers("a, [::1]:5000,10.0.0.1:1", "")); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if !credential.BeyondLoopback(want) || credential.BeyondLoopback(must(credential.ParseServers("localhost,127.0.0.2,::1", "9"))) {
		t.Error("loopback was misjudged")
	}
	for _, c := range [][3]string{
		{"a,b", "", "1, 3 or 5"},
		{"a,,b", "", "invalid bus address"},
		{"nats://a:4222", "", "invalid bus address"},
		{"0.0.0.0:4222", "", "as other machines reach it"},
		{`a" b`, "", "invalid bus address"},
		{"a:0", "", "invalid port"},
		{"a:65000,b,c", "", "route port of a:65000"},
		{"a,b,c", "1,2", "2 route ports"},
		{"a:1,a:2,a:3", "9", "a:9 would be used twice"},
	} {
		_, err := credential.ParseServers(c[0], c[1])
		expectError(t, err, c[2])
	}
}

func TestTheFirstFormatStillOpens(t *testing.T) {
	open := func(name string) *credential.Credential {
		path := filepath.Join(t.TempDir(), name)
		check(t, os.WriteFile(path, must(os.ReadFile(golden.Path("credential-1/"+name))), 0o600))
		return must(credential.Load(path))
	}
	server, node := open("server.cred"), open("n1.cred")
	if server.Replicas() != 3 || node.Node() != "n1" || node.URL() != "tls://a:4222,tls://b:4222,tls://c:4222" {
		t.Errorf("got %d replicas, and the node %q at %s", server.Replicas(), node.Node(), node.URL())
	}
	var stored struct{ Keys identity.Keys }
	check(t, json.Unmarshal(must(os.ReadFile(golden.Path("credential-1/server.cred"))), &stored))
	must(stored.Keys.Verify(node.UserToken("alice", time.Hour)))
}

func TestAFolderIsNotSpoiledByMistakes(t *testing.T) {
	c := newCluster(t, 1)
	before := must(os.ReadFile(c.ServerPath()))
	expectError(t, c.Init(c.servers, true), "already exists")
	expectError(t, c.Issue("n1", true, c.ServerPath()), "is not replaced")
	expectError(t, c.Issue("n[1-2]", true, c.path("n.cred")), "invalid machine name")
	expectError(t, c.Revoke("n1 n2"), "invalid machine name")
	expectError(t, c.Retire(), "no old key")
	if !bytes.Equal(before, must(os.ReadFile(c.ServerPath()))) {
		t.Error("the server's credential changed")
	}
}

func TestAMachineIsToldWhatItMayNotDo(t *testing.T) {
	c := newCluster(t, 1)
	check(t, c.Issue("n1", true, c.path("n1.cred")))
	if text := string(must(os.ReadFile(c.path("n1.cred")))); strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, `"root"`) {
		t.Error("a node's credential holds the cluster's secrets")
	}
	node := must(credential.Load(c.path("n1.cred")))
	if node.Node() != "n1" || c.issue(t, "login1", false).Node() != "" || c.server.Node() != "" {
		t.Error("only a node's credential names a node")
	}
	_, asLog := node.ConnectLog(t.Context(), "n1")
	_, asService := node.ConnectService(t.Context(), "n1")
	_, asOther := node.ConnectAgent(t.Context(), "n2")
	_, asBus := node.StartBus(credential.BusOptions{Index: 1})
	for _, err := range []error{asLog, asService, asOther, asBus} {
		expectError(t, err, "credential of the machine n1")
	}
	_, err := c.server.StartBus(credential.BusOptions{})
	expectError(t, err, "--index must be from 1 to 1")
}

func TestAnUnusableFileIsRefusedAtTheStartAndIgnoredLater(t *testing.T) {
	c := newCluster(t, 1)
	good, secret := must(os.ReadFile(c.ServerPath())), c.server.Secret("a")
	for want, text := range map[string][]byte{
		"unexpected end": good[:len(good)/2],
		"was not made":   []byte("{}"),
		"format is 2":    bytes.Replace(good, []byte(`credential": 1`), []byte(`credential": 2`), 1),
		"too short":      bytes.Replace(good, []byte(`"root"`), []byte(`"toor"`), 1),
	} {
		check(t, os.WriteFile(c.ServerPath(), text, 0o600))
		_, err := credential.Load(c.ServerPath())
		expectError(t, err, want)
		if !bytes.Equal(c.server.Secret("a"), secret) {
			t.Errorf("a running part took a file with %q", want)
		}
	}
	check(t, os.Rename(newCluster(t, 1).ServerPath(), c.ServerPath()))
	if !bytes.Equal(c.server.Secret("a"), secret) {
		t.Error("a running part took another cluster's file")
	}
	check(t, os.WriteFile(c.ServerPath(), append([]byte("\ufeff"), bytes.ReplaceAll(good, []byte("\n"), []byte("\r\n"))...), 0o600))
	must(credential.Load(c.ServerPath()))
	check(t, os.Chmod(c.ServerPath(), 0o644))
	_, err := credential.Load(c.ServerPath())
	expectError(t, err, "chmod 600")
}

func TestAFileIsReadAgainOnceItIsMendedInPlace(t *testing.T) {
	c := newCluster(t, 1)
	check(t, c.Revoke("n1"))
	good := must(os.ReadFile(c.ServerPath()))
	// A change of owner leaves the size, the mode and the time of writing alone, and so does this.
	write := func(text []byte) {
		check(t, os.WriteFile(c.ServerPath(), text, 0o600))
		check(t, os.Chtimes(c.ServerPath(), time.Unix(1, 0), time.Unix(1, 0)))
	}
	revoked := func() bool { return c.server.ClusterKeys().Revoked(identity.Machine{Name: "n1"}) }
	if write(make([]byte, len(good))); revoked() {
		t.Fatal("the revocation was seen too early")
	}
	// The kernel's clock for files moves in steps.
	for deadline := time.Now().Add(5 * time.Second); !revoked(); write(good) {
		if time.Now().After(deadline) {
			t.Fatal("the mended file was not read")
		}
	}
}
