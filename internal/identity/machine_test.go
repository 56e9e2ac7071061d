package identity

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

func TestWhatAMachineMayVouchFor(t *testing.T) {
	keys := NewKeys().WithRevocation("lost")
	node, login := keys.IssueMachineKey("n1", true), keys.IssueMachineKey("login1", false)
	lost := (&Keys{Signing: keys.Signing}).IssueMachineKey("lost", true)
	relabelled := func(key *MachineKey, as Machine) *MachineKey { return &MachineKey{Machine: as, Key: key.Key} }
	for name, c := range map[string]struct{ token, refusal string }{
		"a node's user":           {node.UserToken("alice", time.Hour), ""},
		"a node's agent":          {node.MachineToken(RoleAgent, "n1"), ""},
		"a login machine's user":  {login.UserToken("alice", time.Hour), ""},
		"a name issued again":     {keys.IssueMachineKey("lost", true).MachineToken(RoleAgent, "lost"), ""},
		"another node's agent":    {node.MachineToken(RoleAgent, "n2"), "may not vouch"},
		"a service":               {node.MachineToken(RoleService, "n1"), "may not vouch"},
		"the log":                 {node.MachineToken(RoleLog, "n1"), "may not vouch"},
		"a login machine's agent": {login.MachineToken(RoleAgent, "login1"), "may not vouch"},
		"a revoked machine":       {lost.UserToken("alice", time.Hour), "was revoked"},
		"another cluster's node":  {NewKeys().IssueMachineKey("n1", true).UserToken("alice", time.Hour), "not known"},
		"an edited name":          {relabelled(node, Machine{Name: "n2", Node: true}).MachineToken(RoleAgent, "n2"), "signature"},
		"an edited kind":          {relabelled(login, Machine{Name: "login1", Node: true}).MachineToken(RoleAgent, "login1"), "signature"},
		"an edited serial":        {relabelled(lost, Machine{Name: "lost", Node: true, Serial: 1}).UserToken("alice", time.Hour), "signature"},
		"no machine named":        {relabelled(node, Machine{}).MachineToken(RoleLog, "n1"), "signature"},
	} {
		_, err := keys.Verify(c.token)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}

func TestASingleKeyFileKeepsItsTokens(t *testing.T) {
	dir, root := t.TempDir(), []byte(strings.Repeat("k", keyBytes))
	if err := os.WriteFile(filepath.Join(dir, keyFile), root, 0o600); err != nil {
		t.Fatal(err)
	}
	unnamed := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sun": "alice", "exp": time.Now().Add(time.Hour).Unix()})
	who, err := must(LoadOrCreateKeys(dir)).Verify(must(unnamed.SignedString(derive(root, "token/"))))
	if err != nil || who != (Principal{Name: "alice"}) {
		t.Errorf("got %+v, %v", who, err)
	}
}
