package gateway

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// notifyBacklog bounds the frames whose notifications wait to be sent. Past it they are dropped,
	// because the fold must never wait for the bus.
	notifyBacklog = 1024
	// changesPerMessage keeps a notification far below the size limit.
	changesPerMessage = 5000
)

// notifier tells users when their jobs change state.
type notifier struct {
	conn    *nats.Conn
	logger  *slog.Logger
	backlog chan map[string]*api.JobChanges
}

func newNotifier(conn *nats.Conn, logger *slog.Logger) *notifier {
	return &notifier{conn: conn, logger: logger, backlog: make(chan map[string]*api.JobChanges, notifyBacklog)}
}

func (n *notifier) collect(state *cluster.State, changes *cluster.Changes) {
	if len(changes.Transitions) == 0 {
		return
	}
	select {
	case n.backlog <- byOwner(state, changes.Transitions):
	default:
	}
}

func byOwner(state *cluster.State, transitions []cluster.Transition) map[string]*api.JobChanges {
	messages := map[string]*api.JobChanges{}
	for _, transition := range transitions {
		job := transition.Job
		message := messages[job.Owner.User]
		if message == nil {
			message = &api.JobChanges{Sequence: state.Seq, Time: state.Now()}
			messages[job.Owner.User] = message
		}
		change := api.JobChange{JobID: job.ID, Array: job.ArrayPart(), State: transition.State}
		if transition.State.Finished() {
			if change.Exit = new(api.Exit); job.Run != nil && job.Run.End != nil {
				*change.Exit = job.Run.End.Exit
			}
		}
		message.Changes = append(message.Changes, change)
	}
	return messages
}

func (n *notifier) run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case messages := <-n.backlog:
			for user, message := range messages {
				n.send(user, *message)
			}
		}
	}
}

func (n *notifier) send(user string, message api.JobChanges) {
	for part := range slices.Chunk(message.Changes, changesPerMessage) {
		message.Changes = part
		data, err := json.Marshal(message)
		if err == nil {
			err = n.conn.Publish(api.JobChangesSubject(user), data)
		}
		if err != nil {
			n.logger.Debug("cannot send a notification", "user", user, "error", err)
		}
	}
}
