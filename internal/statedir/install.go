package statedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice-hpc/sluice/internal/atomicfile"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/shellword"
)

// Install fills Bin with links of the given names, to the sluice beside this program if there is
// one and otherwise to this program. It returns a lasting path to this program.
func (d Dir) Install(names []string) (program string, err error) {
	if program, err = os.Executable(); err != nil {
		return "", err
	}
	client, own := filepath.Join(filepath.Dir(program), "sluice"), filepath.Join(d.Bin(), "sluiced")
	switch {
	case program == own:
	case strings.Contains(program, "/go-build"):
		// "go run" deletes its program, and keeps it from other users.
		program, err = own, copyProgram(program, own)
	default:
		err = link(program, own)
	}
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(client); err != nil || !info.Mode().IsRegular() || filepath.Dir(client) == d.Bin() {
		client = program
	}
	for _, name := range names {
		if err := link(client, filepath.Join(d.Bin(), name)); err != nil {
			return "", err
		}
	}
	return program, nil
}

func copyProgram(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return atomicfile.Write(to, data, 0o755)
}

// link leaves a right link alone, since running jobs may be using it.
func link(target, path string) error {
	if current, _ := os.Readlink(path); current == target {
		return nil
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Symlink(target, path)
}

// Announce tells commands that the cluster is at url, with no TLS, and returns the variables that do so.
func (d Dir) Announce(url string) (env []string, err error) { return d.AnnounceTLS(url, nil) }

// AnnounceTLS is Announce for a bus whose certificate the authority ca has signed, unless ca is empty.
func (d Dir) AnnounceTLS(url string, ca []byte) (env []string, err error) {
	cluster := locate.Cluster{URL: url, Socket: d.Socket()}
	if len(ca) > 0 {
		cluster.CA = d.join("ca.pem")
		if err := atomicfile.Write(cluster.CA, ca, 0o644); err != nil {
			return nil, err
		}
	}
	script := "# Source this file to use the cluster. It holds no secret.\n"
	script += fmt.Sprintf("export PATH=%s:\"$PATH\"\n", shellword.Quote(d.Bin()))
	// An empty value replaces that of a cluster which was in use before.
	for _, variable := range [][2]string{{locate.EnvURL, url}, {locate.EnvSocket, cluster.Socket}, {locate.EnvCA, cluster.CA}} {
		env = append(env, variable[0]+"="+variable[1])
		script += fmt.Sprintf("export %s=%s\n", variable[0], shellword.Quote(variable[1]))
	}
	settings, err := d.Settings()
	if settings.RESTURL != "" {
		script += fmt.Sprintf("export SLURMRESTD_URL=%s\n", shellword.Quote(settings.RESTURL))
	}
	return env, errors.Join(err, locate.Write(string(d), cluster), atomicfile.Write(d.Env(), []byte(script), 0o644))
}
