package clickhouse

import (
	"context"
)

// The states of a NodeRow.
const (
	NodeUp          = "up"
	NodeDown        = "down"
	NodeMaintenance = "maintenance"
	// NodeAbsent is for one that has left the configuration, or is only a placeholder.
	NodeAbsent = "absent"
)

// NodeRow is a node as of one frame of the log.
type NodeRow struct {
	Node     string
	Sequence uint64
	Time     int64
	State    string
	TRES     map[string]int64
}

// WriteNodes stores what the node_periods view shows.
func (db *DB) WriteNodes(ctx context.Context, rows []NodeRow) error {
	return insert(ctx, db, "node_rows"+db.suffix+" (node, log_sequence, time, state, tres)", rows, func(r NodeRow) []any {
		return []any{r.Node, r.Sequence, uint32(r.Time), r.State, r.TRES}
	})
}
