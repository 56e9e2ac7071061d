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

// Keys is a cluster's one secret, from which all others are derived.
type Keys struct {
	root []byte
}

// LoadOrCreateKeys reads the keys in dir, and makes them on first use.
func LoadOrCreateKeys(dir string) (*Keys, error) {
	path := filepath.Join(dir, keyFile)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := createKey(path); err != nil {
			return nil, fmt.Errorf("create the cluster's key: %w", err)
		}
		info, err = os.Stat(path)
	}
	if err != nil {
		return nil, err
	}
	if info.Mode().Perm()&0o007 != 0 {
		return nil, fmt.Errorf("%s is open to every user, who could then act as root: run chmod 600 on it", path)
	}
	root, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(root) < keyBytes {
		return nil, fmt.Errorf("%s is damaged: it has %d bytes, and a key has at least %d", path, len(root), keyBytes)
	}
	return &Keys{root: root}, nil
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
	root := make([]byte, keyBytes)
	_, _ = rand.Read(root) // It cannot fail.
	_, err = draft.Write(root)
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
func (k *Keys) Secret(purpose string) []byte {
	mac := hmac.New(sha256.New, k.root)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}
