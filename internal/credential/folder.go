package credential

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/internal/atomicfile"
	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/identity"
)

const (
	serverFile = "server.cred"
	caFile     = "ca.pem"
	caKeyFile  = "ca.key"
	// Stock servers read these two, and embedded ones find the same in serverFile.
	busCertificateFile = "bus.pem"
	busKeyFile         = "bus.key"
)

// Folder is where an administrator keeps a cluster's keys. No running part needs it.
type Folder string

func (d Folder) join(name string) string { return filepath.Join(string(d), name) }

// ServerPath is the credential for bus servers and services.
func (d Folder) ServerPath() string { return d.join(serverFile) }

// StockConfigPath is the configuration of a stock nats-server. Servers count from 1.
func (d Folder) StockConfigPath(index int) string { return d.join(fmt.Sprintf("nats-%d.conf", index)) }

// Init makes the keys and certificates of a new cluster. It never replaces a cluster's.
func (d Folder) Init(servers []Server, clientTLS bool) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return d.locked(func() error {
		if _, err := os.Lstat(d.ServerPath()); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s already exists, and new keys would lock its cluster out; name another folder", d.ServerPath())
		}
		ca, err := newAuthority()
		if err != nil {
			return err
		}
		f := &file{Format: fileFormat, Servers: servers, TLS: clientTLS, CA: ca.Certificate, Keys: identity.NewKeys()}
		if err := errors.Join(
			atomicfile.Write(d.join(caFile), []byte(ca.Certificate), 0o644),
			atomicfile.Write(d.join(caKeyFile), []byte(ca.Key), 0o600),
			d.writeStockConfigs(f),
			d.certifyBus(f, ca),
		); err != nil {
			return err
		}
		return f.write(d.ServerPath()) // Last, so that an Init which was cut short can be repeated.
	})
}

func (d Folder) writeStockConfigs(f *file) error {
	absolute, err := filepath.Abs(string(d))
	if err != nil {
		return err
	}
	d = Folder(absolute)
	files := bus.TLSFiles{CA: d.join(caFile), Certificate: d.join(busCertificateFile), Key: d.join(busKeyFile)}
	for index := 1; index <= len(f.Servers); index++ {
		text, err := bus.StockConfig(f.member(index), f.Keys, files)
		if err != nil {
			return err
		}
		heading := fmt.Sprintf("# Start with:  %s=FOLDER nats-server -c THIS_FILE\n# Beside it:   sluiced callout --cred %s --index %d\n",
			bus.EnvStockStore, serverFile, index)
		if err := atomicfile.Write(d.StockConfigPath(index), []byte(heading+text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (d Folder) certifyBus(f *file, ca *keyPair) (err error) {
	if f.Certificate, err = newBusCertificate(ca, f.Servers); err != nil {
		return fmt.Errorf("make the bus's certificate with %s: %w", d.join(caKeyFile), err)
	}
	return errors.Join(
		atomicfile.Write(d.join(busCertificateFile), []byte(f.Certificate.Certificate), 0o644),
		atomicfile.Write(d.join(busKeyFile), []byte(f.Certificate.Key), 0o600),
	)
}

// Issue writes the credential of a compute node, or else of a login machine, to path.
func (d Folder) Issue(name string, node bool, path string) error {
	if err := checkMachineName(name); err != nil {
		return err
	}
	f, err := d.read()
	if err != nil {
		return err
	}
	if earlier, err := readFile(path); err == nil && earlier.Keys != nil {
		return fmt.Errorf("%s holds a cluster's keys, and is not replaced", path)
	}
	issued := file{Format: fileFormat, Servers: f.Servers, TLS: f.TLS, CA: f.CA, Machine: f.Keys.IssueMachineKey(name, node)}
	return issued.write(path)
}

// Revoke makes the server's credential refuse those that were issued under name so far.
func (d Folder) Revoke(name string) error {
	return d.change(func(f *file) error {
		f.Keys = f.Keys.WithRevocation(name)
		return checkMachineName(name)
	})
}

// Rotate adds a signing key, which signs from now on, and renews the bus's certificate.
func (d Folder) Rotate() error {
	return d.change(func(f *file) error {
		key, err := identity.ReadSecretFile(d.join(caKeyFile))
		if err != nil {
			return err
		}
		f.Keys = f.Keys.WithNewSigningKey()
		return d.certifyBus(f, &keyPair{Certificate: f.CA, Key: string(key)})
	})
}

// Retire drops all signing keys but the newest.
func (d Folder) Retire() error {
	return d.change(func(f *file) error {
		if len(f.Keys.Signing) == 1 {
			return errors.New(`there is no old key to retire; "sluiced rotate" makes a new one first`)
		}
		f.Keys = f.Keys.WithoutOldSigningKeys()
		return nil
	})
}

func checkMachineName(name string) error {
	if !isName(name) {
		return fmt.Errorf("invalid machine name %.64q: expected 1 to %d letters, digits, dots, dashes and underscores", name, maxNameBytes)
	}
	return nil
}

func (d Folder) read() (*file, error) {
	c, err := LoadServer(d.ServerPath())
	if err != nil {
		return nil, err
	}
	return c.file, nil
}

func (d Folder) change(edit func(*file) error) error {
	return d.locked(func() error {
		f, err := d.read()
		if err != nil {
			return err
		}
		if err := edit(f); err != nil {
			return err
		}
		return f.write(d.ServerPath())
	})
}

// locked keeps two commands at once from losing a revocation.
func (d Folder) locked(work func() error) error {
	folder, err := os.Open(string(d))
	if err != nil {
		return err
	}
	if err = unix.Flock(int(folder.Fd()), unix.LOCK_EX); err == nil {
		err = work()
	}
	return errors.Join(err, folder.Close())
}
