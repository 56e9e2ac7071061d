package keeper

import (
	"testing"

	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// TestOlderMessagesStillOpen covers all that an agent and a keeper of different releases exchange,
// and the journal that one keeper leaves to the next.
func TestOlderMessagesStillOpen(t *testing.T) {
	blanks := map[string]func() stepio.Message{
		"command": func() stepio.Message { return new(Command) },
		"status":  func() stepio.Message { return new(Status) },
		"call":    func() stepio.Message { return new(Call) },
		"journal": func() stepio.Message { return new(record) },
	}
	for _, op := range stepio.Ops() {
		blanks[string(op)] = func() stepio.Message { request, _ := stepio.Messages(op); return request }
	}
	blanks["pull-reply"] = func() stepio.Message { return new(stepio.PullReply) }
	blanks["input-reply"] = func() stepio.Message { return new(stepio.InputReply) }
	blanks["stat-reply"] = func() stepio.Message { return new(stepio.StatReply) }

	for name, blank := range blanks {
		t.Run(name, func(t *testing.T) {
			full, read := blank(), blank()
			golden.Fill(full)
			stored := golden.Bytes(t, "keeper-1/"+name+".msgpack", encode(t, full))
			if _, err := read.UnmarshalMsg(stored); err != nil {
				t.Fatal(err)
			}
			golden.NothingLost(t, stored, encode(t, read))
		})
	}
}

func encode(t *testing.T, message stepio.Message) []byte {
	t.Helper()
	data, err := message.MarshalMsg(nil)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
