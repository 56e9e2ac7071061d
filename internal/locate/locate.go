// Package locate finds the cluster that a command should talk to.
package locate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/atomicfile"
)

// The environment variables that name a cluster.
const (
	EnvURL    = "SLUICE_URL"
	EnvSocket = "SLUICE_SOCKET"
	EnvToken  = "SLUICE_TOKEN"
	// EnvCA names a PEM file with the authority that signed the bus's certificate.
	EnvCA = "SLUICE_CA"
	// EnvSlurmToken is what "scontrol token" prints.
	EnvSlurmToken = "SLURM_JWT"
)

const (
	fileName  = "cluster.json"
	systemDir = "/etc/sluice"
)

// ErrNoCluster means that nothing says where a cluster is.
var ErrNoCluster = errors.New(`no Sluice cluster is configured: start one with "sluiced up", or source the env.sh in its state folder`)

// Cluster is how to reach a cluster. A Token is used in preference to the Socket, and is never
// written to a file.
type Cluster struct {
	URL    string `json:"url"`
	Socket string `json:"socket,omitempty"`
	CA     string `json:"ca,omitempty"`
	Token  string `json:"-"`
}

// Write records the cluster in its state folder, for every user to read.
func Write(dir string, cluster Cluster) error {
	text, err := json.Marshal(cluster)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, fileName), append(text, '\n'), 0o644)
}

// Read returns what Write recorded in dir.
func Read(dir string) (Cluster, error) {
	path := filepath.Join(dir, fileName)
	text, err := os.ReadFile(path)
	if err != nil {
		return Cluster{}, err
	}
	var cluster Cluster
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\ufeff")), &cluster); err != nil {
		return Cluster{}, fmt.Errorf("%s: %w", path, err)
	}
	if cluster.URL == "" {
		return Cluster{}, fmt.Errorf(`%s has no "url"`, path)
	}
	return cluster, nil
}

// DefaultStateDir is where "sluiced up" keeps a cluster unless told otherwise. It is empty if the
// environment names no home.
func DefaultStateDir(getenv func(string) string) string {
	if state := getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "sluice")
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, ".local", "state", "sluice")
	}
	return ""
}

// Find fills in what is not known, from the environment and then from the first cluster.json: the
// one above the folder that holds command (an argv[0]), the default state folder's, or the system's.
func Find(known Cluster, getenv func(string) string, command string) (Cluster, error) {
	// A credential goes only to the cluster that it was given for.
	if known.URL == "" || known.URL == getenv(EnvURL) {
		known.URL = getenv(EnvURL)
		if known.URL != "" {
			known.CA = cmp.Or(known.CA, getenv(EnvCA))
		}
		if known.Socket == "" {
			known.Socket = getenv(EnvSocket)
			known.Token = cmp.Or(known.Token, getenv(EnvToken), getenv(EnvSlurmToken))
		}
	}
	if known.URL != "" && (known.Socket != "" || known.Token != "") {
		return known, nil
	}
	for _, dir := range []string{installedDir(command), DefaultStateDir(getenv), systemDir} {
		if dir == "" {
			continue
		}
		recorded, err := Read(dir)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOTDIR):
		case err != nil:
			return Cluster{}, err
		case known.URL == "" || known.URL == recorded.URL:
			known.URL, known.Socket = recorded.URL, cmp.Or(known.Socket, recorded.Socket)
			known.CA = cmp.Or(known.CA, recorded.CA)
			return known, known.checkCredential()
		}
	}
	if known.URL == "" {
		return Cluster{}, ErrNoCluster
	}
	return known, known.checkCredential()
}

func (c Cluster) checkCredential() error {
	if c.Socket == "" && c.Token == "" {
		return fmt.Errorf(`no credential for the cluster at %s: source its env.sh, or set %s to a token from "scontrol token"`, c.URL, EnvToken)
	}
	return nil
}

// installedDir is DIR for a command that was run as DIR/bin/sbatch. The command is a link, so the
// running program's own path would not say.
func installedDir(command string) string {
	path, err := exec.LookPath(command)
	if err != nil {
		return ""
	}
	bin, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return ""
	}
	// Anyone can leave a file in /tmp, and it must not capture the jobs of a command in /tmp/bin.
	dir := filepath.Dir(bin)
	if owner(filepath.Join(dir, fileName)) != owner(bin) {
		return ""
	}
	return dir
}

func owner(path string) int {
	var info syscall.Stat_t
	if syscall.Lstat(path, &info) != nil {
		return -1
	}
	return int(info.Uid)
}
