package events

import "github.com/sluice-hpc/sluice/schemas/api"

// Configured replaces the configuration. Nodes that remain keep their state. Scheduling writes
// everything in this file.
type Configured struct {
	Config api.Config `json:"config"`
	// Digest identifies the configuration, so that a restart with the same files changes nothing.
	Digest string `json:"digest"`
	By     Actor  `json:"by,omitzero"`
}

// PartitionDefined creates a partition or replaces it.
type PartitionDefined struct {
	Partition api.Partition `json:"partition"`
	By        Actor         `json:"by"`
}

// PartitionDeleted removes a partition.
type PartitionDeleted struct {
	Name string `json:"name"`
	By   Actor  `json:"by"`
}

// ReservationDefined creates a reservation or replaces it. One that has had its last period goes by itself.
type ReservationDefined struct {
	Reservation api.Reservation `json:"reservation"`
	By          Actor           `json:"by"`
}

// ReservationDeleted removes a reservation.
type ReservationDeleted struct {
	Name string `json:"name"`
	By   Actor  `json:"by"`
}

// NodesRedefined replaces the configuration of nodes that exist.
type NodesRedefined struct {
	Nodes []api.NodeConfig `json:"nodes"`
	By    Actor            `json:"by"`
}

// NodeOrder is what an administrator can do to a node's state.
type NodeOrder string

// The orders. Explain changes only the reason.
const (
	Drain   NodeOrder = "drain"
	Undrain NodeOrder = "undrain"
	Fail    NodeOrder = "fail"
	Down    NodeOrder = "down"
	Resume  NodeOrder = "resume"
	Explain NodeOrder = "explain"
	PowerUp NodeOrder = "power_up"
	// PowerDown waits until the node is idle, and PowerDownSoon also gives it no more jobs.
	PowerDown     NodeOrder = "power_down"
	PowerDownSoon NodeOrder = "power_down_asap"
)

// NodesOrdered takes nodes out of service or puts them back.
type NodesOrdered struct {
	Nodes  []string  `json:"nodes"`
	Order  NodeOrder `json:"order"`
	Reason string    `json:"reason,omitempty"`
	By     Actor     `json:"by"`
}
