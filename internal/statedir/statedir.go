// Package statedir lays out the folder in which "sluiced up" keeps a cluster.
package statedir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice-hpc/sluice/internal/atomicfile"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Dir is a cluster's folder, as an absolute path.
type Dir string

// Resolve returns the folder that --state names, or the default one.
func Resolve(path string) (Dir, error) {
	if path == "" {
		if path = locate.DefaultStateDir(os.Getenv); path == "" {
			return "", errors.New("neither XDG_STATE_HOME nor HOME is set; name a folder with --state")
		}
	}
	absolute, err := filepath.Abs(path)
	return Dir(absolute), err
}

func (d Dir) join(parts ...string) string { return filepath.Join(string(d), filepath.Join(parts...)) }

// Keys holds the cluster's secret.
func (d Dir) Keys() string { return d.join("keys") }

// Bus holds JetStream's files: the log and the payloads.
func (d Dir) Bus() string { return d.join("bus") }

// ClickHouse holds the embedded engine's files.
func (d Dir) ClickHouse() string { return d.join("clickhouse") }

// Node holds one local agent's files.
func (d Dir) Node(name string) string { return d.join("nodes", api.EscapeName(name)) }

// Bin holds the commands.
func (d Dir) Bin() string { return d.join("bin") }

// Env is the script that users source.
func (d Dir) Env() string { return d.join("env.sh") }

// Socket gives local users their tokens.
func (d Dir) Socket() string { return d.join("token.sock") }

// Log is the servers' own log file.
func (d Dir) Log() string { return d.join("sluiced.log") }

// DSN holds accounting's login to the embedded engine.
func (d Dir) DSN() string { return d.join("dsn") }

// AnalystDSN holds the read-only login to the embedded engine.
func (d Dir) AnalystDSN() string { return d.join("analyst.dsn") }

// Guest is the folder that an agent holds if it was started beside the cluster.
func (d Dir) Guest(node string) string { return d.join("guests", api.EscapeName(node)) }

// Create makes the folder. Other users may enter it, for the commands and the socket, and none of
// the folders that hold data.
func (d Dir) Create() error {
	for _, path := range []string{string(d), d.Bin(), d.join("nodes")} {
		if _, err := os.Stat(path); err == nil {
			continue
		}
		if err := errors.Join(os.MkdirAll(path, 0o755), os.Chmod(path, 0o755)); err != nil {
			return err
		}
	}
	return errors.Join(os.MkdirAll(d.Keys(), 0o700), os.MkdirAll(d.Bus(), 0o700))
}

// Settings are what one "up" leaves for the next.
type Settings struct {
	// Conf is the path of slurm.conf, or empty for a cluster that is this machine.
	Conf               string `json:"conf,omitempty"`
	BusPort            int    `json:"bus_port,omitempty"`
	ClickHousePort     int    `json:"clickhouse_port,omitempty"`
	ClickHouseHTTPPort int    `json:"clickhouse_http_port,omitempty"`
	// RESTPort is the one on loopback that was last chosen, and RESTURL how the API is reached now.
	RESTPort int    `json:"rest_port,omitempty"`
	RESTURL  string `json:"rest_url,omitempty"`
}

func (d Dir) settings() string { return d.join("settings.json") }

// Settings returns what was last saved, which is nothing in a new folder.
func (d Dir) Settings() (settings Settings, err error) {
	data, err := os.ReadFile(d.settings())
	if errors.Is(err, fs.ErrNotExist) {
		return settings, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil {
		return settings, fmt.Errorf("read %s: %w", d.settings(), err)
	}
	return settings, nil
}

// Save keeps settings for the next "up".
func (d Dir) Save(settings Settings) error {
	data, err := json.MarshalIndent(settings, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(d.settings(), append(data, '\n'), 0o600)
}
