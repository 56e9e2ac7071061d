package identity

import (
	"encoding/hex"
	"errors"
	"maps"
	"slices"
)

const keyIDBytes = 4

// NewKeys makes the keys of a new cluster.
func NewKeys() *Keys { return (&Keys{Root: randomKey()}).WithNewSigningKey() }

// Check refuses keys that were cut short.
func (k *Keys) Check() error {
	if len(k.Root) < keyBytes || len(k.Signing) == 0 || slices.ContainsFunc(k.Signing, SigningKey.damaged) {
		return errors.New("a key is missing or too short")
	}
	return nil
}

func (s SigningKey) damaged() bool { return len(s.Secret) < keyBytes }

func (k *Keys) newest() SigningKey { return k.Signing[len(k.Signing)-1] }

// WithNewSigningKey returns keys that sign with a new key, and still accept the earlier ones.
func (k *Keys) WithNewSigningKey() *Keys {
	next := *k
	key := SigningKey{ID: hex.EncodeToString(randomKey()[:keyIDBytes]), Secret: randomKey()}
	next.Signing = append(slices.Clone(k.Signing), key)
	return &next
}

// WithoutOldSigningKeys returns keys that accept only what the newest key signed.
func (k *Keys) WithoutOldSigningKeys() *Keys {
	next := *k
	next.Signing = []SigningKey{k.newest()}
	return &next
}

// WithRevocation returns keys that refuse every MachineKey issued so far under name.
func (k *Keys) WithRevocation(name string) *Keys {
	next := *k
	next.Revocations = map[string]int{}
	maps.Copy(next.Revocations, k.Revocations)
	next.Revocations[name]++
	return &next
}

// Revoked reports whether the machine's key was issued before its name was last revoked.
func (k *Keys) Revoked(machine Machine) bool { return machine.Serial < k.Revocations[machine.Name] }
