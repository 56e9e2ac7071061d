package scheduling

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// adminRequest changes nodes, partitions or the configuration: all that it asks, or nothing.
type adminRequest struct {
	Asked
	change func(*cluster.State, events.Actor) ([]events.Event, error)
}

func (*adminRequest) needsRound() {}

func (r *adminRequest) decide(d *draft) bool {
	if d.round.Repeat(r.Request, &api.Empty{}) {
		return true
	}
	if !d.state.Rights(r.Who.User).Admin() {
		r.Refuse(errNotAdmin)
		return true
	}
	if !d.round.Empty() {
		return false // The checks must see every earlier decision, and a configuration may fill a frame.
	}
	list, err := r.change(d.state, r.actor())
	if err != nil {
		r.Refuse(err)
		return true
	}
	before := d.round.Builder
	d.round.Add(list...)
	if d.round.Remember(r.Request, &api.Empty{}); d.round.Overflowing() {
		d.round.Undo(before, r.Request)
		r.Refuse(api.Errorf(api.CodeTooLarge, "The change does not fit in one frame of the log; make it in parts"))
		return true
	}
	d.reshaped = true
	d.round.Answer(r, &api.Empty{})
	return true
}

var (
	errNotAdmin        = api.Errorf(api.CodeAccessDenied, "Invalid user id")
	errCreateAndDelete = api.Errorf(api.CodeBadRequest, `"create" and "delete" exclude each other`)
)

// Reconfigure makes the request that replaces the configuration.
func Reconfigure(asked Asked, config *api.Config) Request {
	return &adminRequest{asked, func(state *cluster.State, by events.Actor) ([]events.Event, error) {
		event, err := Configure(state, config)
		if err != nil {
			return nil, err
		}
		event.By = by
		return []events.Event{event}, nil
	}}
}

// Configure returns the fact that replaces the configuration, unless that would strand a running job.
func Configure(state *cluster.State, config *api.Config) (*events.Configured, error) {
	encoded, err := config.MarshalMsg(nil)
	if err != nil {
		return nil, err
	}
	config = withDynamicNodes(state, config)
	kept := make(map[string]bool, len(config.Nodes))
	for i := range config.Nodes {
		kept[config.Nodes[i].Name] = true
	}
	for i, node := range state.Nodes {
		if !kept[node.Name] && rented(state, i) {
			return nil, api.Errorf(api.CodeInvalidConfig, "the configuration drops node %s, which is in the cloud; power it down first", node.Name)
		}
		for job := range node.Jobs() {
			if !kept[node.Name] && !node.Lost {
				return nil, api.Errorf(api.CodeInvalidConfig, "the configuration drops node %s, where job %d is running", node.Name, job.ID)
			}
		}
	}
	// The digest is of the files alone, but the frame holds the dynamic nodes too.
	logged, err := config.MarshalMsg(nil)
	if err != nil {
		return nil, err
	}
	if len(logged) > events.MaxFrameBytes-1024 {
		return nil, api.Errorf(api.CodeTooLarge, "the configuration takes %d bytes, and the log allows %d", len(logged), events.MaxFrameBytes)
	}
	digest := sha256.Sum256(encoded)
	return &events.Configured{Config: *config, Digest: hex.EncodeToString(digest[:])}, nil
}

// UpdatePartition makes the request that creates, changes or deletes a partition.
func UpdatePartition(asked Asked, body *api.UpdatePartitionRequest) (Request, error) {
	if body.Create && body.Delete {
		return nil, errCreateAndDelete
	}
	return &adminRequest{asked, func(state *cluster.State, by events.Actor) ([]events.Event, error) {
		existing, partition := state.Site.Partition(body.Name), slurmconf.NewPartition(body.Name)
		switch {
		case body.Create && existing != nil:
			return nil, api.Errorf(api.CodeInvalidPartition, "Duplicate partition name")
		case !body.Create && existing == nil:
			return nil, api.ErrInvalidPartition
		case body.Delete && inUse(state, body.Name):
			return nil, api.Errorf(api.CodeInvalidPartition, "Partition is in use")
		case body.Delete:
			return []events.Event{&events.PartitionDeleted{Name: body.Name, By: by}}, nil
		case existing != nil:
			partition = existing.Partition
		}
		if err := slurmconf.SetPartition(state.Config(), &partition, body.Set); err != nil {
			return nil, err
		}
		return []events.Event{&events.PartitionDefined{Partition: partition, By: by}}, nil
	}}, nil
}

func inUse(state *cluster.State, partition string) bool {
	for job := range state.Jobs() {
		if !job.State.Finished() && slices.Contains(job.Spec.Partitions, partition) {
			return true
		}
	}
	return false
}
