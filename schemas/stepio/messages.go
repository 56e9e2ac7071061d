package stepio

import (
	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Message is a pointer to a request or a reply.
type Message interface {
	msgp.Marshaler
	msgp.Unmarshaler
}

// Request is a pointer to any request.
type Request interface {
	Message
	// About names the step, the script or the attempt that the request concerns.
	About() nodeapi.RunID
}

// Ops lists the requests.
func Ops() []api.Op { return []api.Op{OpLaunch, OpPull, OpInput, OpControl, OpStat, OpBroadcast} }

// Messages returns an empty request and reply for op, or nils.
func Messages(op api.Op) (Request, Message) {
	switch op {
	case OpLaunch:
		return new(LaunchRequest), new(PullReply)
	case OpPull:
		return new(PullRequest), new(PullReply)
	case OpInput:
		return new(InputRequest), new(InputReply)
	case OpControl:
		return new(ControlRequest), new(api.Empty)
	case OpStat:
		return new(StatRequest), new(StatReply)
	case OpBroadcast:
		return new(BroadcastRequest), new(api.Empty)
	default:
		return nil, nil
	}
}

// About implements Request.
func (r *LaunchRequest) About() nodeapi.RunID { return r.RunID }

// About implements Request.
func (r *PullRequest) About() nodeapi.RunID { return r.RunID }

// About implements Request.
func (r *InputRequest) About() nodeapi.RunID { return r.RunID }

// About implements Request.
func (r *ControlRequest) About() nodeapi.RunID { return r.RunID }

// About implements Request.
func (r *StatRequest) About() nodeapi.RunID { return r.RunID }

// About implements Request.
func (r *BroadcastRequest) About() nodeapi.RunID { return r.RunID }
