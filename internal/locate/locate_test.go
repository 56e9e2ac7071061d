package locate

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// stateDir makes a folder with a cluster.json and a bin/sbatch.
func stateDir(t *testing.T, dir string, cluster Cluster) (command string) {
	t.Helper()
	command = filepath.Join(dir, "bin", "sbatch")
	if err := errors.Join(os.MkdirAll(filepath.Dir(command), 0o755), os.Symlink("/bin/sh", command), Write(dir, cluster)); err != nil {
		t.Fatal(err)
	}
	return command
}

func TestFind(t *testing.T) {
	home := t.TempDir()
	installed, personal := Cluster{URL: "nats://installed", Socket: "/i"}, Cluster{URL: "nats://personal", Socket: "/p"}
	command := stateDir(t, t.TempDir(), installed)
	stateDir(t, filepath.Join(home, ".local/state/sluice"), personal)
	t.Setenv("PATH", filepath.Dir(command))

	type env = map[string]string
	for name, c := range map[string]struct {
		known   Cluster
		env     env
		command string
		want    Cluster
	}{
		"the environment first":       {env: env{EnvURL: "u", EnvSocket: "/s"}, command: command, want: Cluster{URL: "u", Socket: "/s"}},
		"our token before Slurm's":    {env: env{EnvURL: "u", EnvToken: "a", EnvSlurmToken: "b"}, want: Cluster{URL: "u", Token: "a"}},
		"beside the command":          {command: command, want: installed},
		"beside the command, by PATH": {command: "sbatch", want: installed},
		"the default folder":          {command: "elsewhere", want: personal},
		"a token and a file":          {env: env{EnvSlurmToken: "b"}, want: Cluster{URL: personal.URL, Socket: "/p", Token: "b"}},
		"the socket of the same URL":  {env: env{EnvURL: personal.URL}, command: command, want: personal},
		"no other cluster's token":    {known: Cluster{URL: personal.URL}, env: env{EnvURL: "u", EnvToken: "a"}, want: personal},
	} {
		getenv := func(key string) string {
			if key == "HOME" {
				return home
			}
			return c.env[key]
		}
		if got, err := Find(c.known, getenv, c.command); err != nil || got != c.want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}

func TestFindSaysWhatIsWrong(t *testing.T) {
	noEnv := func(string) string { return "" }
	dir := t.TempDir()
	command := stateDir(t, dir, Cluster{URL: "nats://a", Socket: "/s"})
	if _, err := Find(Cluster{URL: "nats://b"}, noEnv, command); err == nil || !strings.Contains(err.Error(), "no credential") {
		t.Errorf("an unknown cluster: got %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, fileName), []byte("{"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Find(Cluster{}, noEnv, command); err == nil || !strings.Contains(err.Error(), fileName) {
		t.Errorf("a damaged file: got %v", err)
	}
	if _, err := Read(systemDir); err == nil {
		t.Skip("this machine has a cluster in " + systemDir)
	}
	if _, err := Find(Cluster{}, noEnv, ""); !errors.Is(err, ErrNoCluster) {
		t.Errorf("nothing configured: got %v", err)
	}
}

func TestAStrangersFileIsPassedOver(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("needs root, to give a file to another user")
	}
	dir := t.TempDir()
	command := stateDir(t, dir, Cluster{URL: "nats://a"})
	if err := os.Chown(filepath.Join(dir, fileName), 1234, 1234); err != nil {
		t.Fatal(err)
	}
	if got := installedDir(command); got != "" {
		t.Errorf("trusted the file in %s", got)
	}
}
