package identity

import (
	"errors"
	"fmt"
	"time"
)

// Machine is a compute node or a login machine that holds a key of its own.
type Machine struct {
	Name string `json:"name"`
	// Node says that it may be the agent of the node with its name.
	Node bool `json:"node,omitempty"`
	// Serial is how often the name had been revoked when the key was issued.
	Serial int `json:"serial,omitempty"`
}

func (m Machine) mayVouchFor(who Principal) bool {
	return m == Machine{} || who.Role == RoleUser || who.Role == RoleAgent && m.Node && who.Name == m.Name
}

// forMachine binds a key to all that Machine says, so that its holder can claim to be no other.
func (s SigningKey) forMachine(m Machine) SigningKey {
	return SigningKey{ID: s.ID, Secret: derive(s.Secret, fmt.Sprintf("machine/%t/%d/%s", m.Node, m.Serial, m.Name))}
}

// MachineKey signs the tokens of one machine's users and agent. The cluster keeps no copy, since it
// can derive the key again from what a token says.
type MachineKey struct {
	Machine
	Key SigningKey `json:"key"`
}

// IssueMachineKey derives a machine's key from the newest signing key.
func (k *Keys) IssueMachineKey(name string, node bool) *MachineKey {
	machine := Machine{Name: name, Node: node, Serial: k.Revocations[name]}
	return &MachineKey{Machine: machine, Key: k.newest().forMachine(machine)}
}

// Check refuses a key that was cut short.
func (m *MachineKey) Check() error {
	if m.Name == "" || m.Key.damaged() {
		return errors.New("the machine's name or key is missing")
	}
	return nil
}

// UserToken lets its holder act as user.
func (m *MachineKey) UserToken(user string, lifespan time.Duration) string {
	return m.Key.sign(claims{User: user, Machine: m.Machine}, lifespan)
}

// RevocableToken is as for Keys.
func (m *MachineKey) RevocableToken(user string, lifespan time.Duration, link bool) string {
	return m.Key.sign(revocableClaims(user, m.Machine, link), lifespan)
}

// MachineToken is as for Keys. The cluster accepts it only for a node's own agent.
func (m *MachineKey) MachineToken(role Role, name string) string {
	c := roleClaims(role, name)
	c.Machine = m.Machine
	return m.Key.sign(c, machineTokenLifespan)
}

// Secret derives 32 bytes that only this key's holder and the cluster can know.
func (m *MachineKey) Secret(purpose string) []byte { return derive(m.Key.Secret, "secret/"+purpose) }
