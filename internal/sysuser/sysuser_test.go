package sysuser

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestLocalAccounts(t *testing.T) {
	for _, asked := range []string{"root", "0"} {
		if name, uid, found := Lookup(asked); name != "root" || uid != "0" || !found {
			t.Errorf("%s: got %q, %q, %v", asked, name, uid, found)
		}
	}
	if !GroupExists("root") || !slices.Contains(Groups("root"), "root") {
		t.Error("root is not in its group")
	}
	if _, _, found := Lookup("--help"); found || GroupExists("no such group") || len(Groups("no such user")) > 0 {
		t.Error("a name that does not exist was found")
	}
}

func TestAccountsThatOnlyADirectoryKnows(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\ncase $1/$3 in passwd/remote) echo remote:x:70001:70001::/home/remote:/bin/sh;; group/lab) echo lab:x:70002:;; *) exit 2;; esac\n"
	if err := os.WriteFile(filepath.Join(dir, "getent"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	if name, uid, found := Lookup("remote"); name != "remote" || uid != "70001" || !found || !GroupExists("lab") {
		t.Errorf("got %q, %q, %v", name, uid, found)
	}
}
