// Package identity says who someone is: the cluster's keys, the tokens that they sign, the socket
// that hands tokens to local users, and those users' accounts.
package identity

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	keyFile  = "cluster.key"
	keyBytes = 32
)

// Keys are a cluster's secrets. They are never changed in place.
type Keys struct {
	// Root lasts as long as the cluster. Passwords and the like are derived from it.
	Root []byte `json:"root"`
	// Signing holds the keys whose tokens are accepted, oldest first. The last signs new ones.
	Signing []SigningKey `json:"signing"`
	// Revocations counts, for a machine's name, how often its credentials were revoked.
	Revocations map[string]int `json:"revocations,omitempty"`
}

// SigningKey is one generation of the secret behind tokens.
type SigningKey struct {
	ID     string `json:"id"`
	Secret []byte `json:"secret"`
}

// LoadOrCreateKeys reads the single key of a cluster on one machine from dir, and makes it on first use.
func LoadOrCreateKeys(dir string) (*Keys, error) {
	path := filepath.Join(dir, keyFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createKey(path); err != nil {
			return nil, fmt.Errorf("create the cluster's key: %w", err)
		}
	}
	root, err := ReadSecretFile(path)
	if err != nil {
		return nil, err
	}
	if len(root) < keyBytes {
		return nil, fmt.Errorf("%s is damaged: it has %d bytes, and a key has at least %d", path, len(root), keyBytes)
	}
	return &Keys{Root: root, Signing: []SigningKey{{Secret: root}}}, nil
}

// ReadSecretFile refuses a file that every user can open.
func ReadSecretFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() && info.Mode().Perm()&0o007 != 0 {
		return nil, fmt.Errorf("%s is open to every user, who could then act as root: run chmod 600 on it", path)
	}
	return os.ReadFile(path)
}

// createKey makes the file appear whole or not at all, and never replaces one.
func createKey(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, keyFile+".*")
	if err != nil {
		return err
	}
	_, err = draft.Write(randomKey())
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		if err = os.Link(draft.Name(), path); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	if err := errors.Join(err, os.Remove(draft.Name())); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Secret derives 32 bytes for one purpose. They reveal nothing about any other purpose's.
func (k *Keys) Secret(purpose string) []byte { return derive(k.Root, purpose) }

func derive(secret []byte, purpose string) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

func randomKey() []byte {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // It cannot fail.
	return key
}
