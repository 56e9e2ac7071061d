// Package denial carries news of refused requests and failed logins to the submission service,
// which logs it. The news is sent once and not acknowledged, so that refusing stays cheap.
package denial

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Subject is one that no user or agent may use.
const Subject = "sluice.denied"

// The bounds on what a caller can have written in the log.
const (
	maxTextBytes = 128
	maxJobs      = 8
)

// Denial is a refused request if it has an Op, and otherwise a failed login.
type Denial struct {
	// User made the request. For a login it is only a claim.
	User   string   `json:"user,omitempty"`
	Host   string   `json:"host,omitempty"`
	Op     api.Op   `json:"op,omitempty"`
	Asked  string   `json:"asked,omitempty"`
	Jobs   []string `json:"jobs,omitempty"`
	Nodes  string   `json:"nodes,omitempty"`
	Reason string   `json:"reason,omitempty"`
}

// Report sends the news.
func (d Denial) Report(conn *nats.Conn) {
	d.User, d.Asked, d.Nodes, d.Reason = clip(d.User), clip(d.Asked), clip(d.Nodes), clip(d.Reason)
	data, _ := json.Marshal(d)      // Strings always encode.
	_ = conn.Publish(Subject, data) // It fails only when the bus is gone, and the log with it.
}

// Listen calls hear with each piece of news, one at a time.
func Listen(conn *nats.Conn, hear func(Denial)) (stop func(), err error) {
	sub, err := conn.Subscribe(Subject, func(msg *nats.Msg) {
		var d Denial
		if json.Unmarshal(msg.Data, &d) == nil {
			hear(d)
		}
	})
	return func() { _ = sub.Unsubscribe() }, err
}

func clip(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextBytes], "") + "..."
}

// InReply finds a denial of access in the reply to a request. It leaves User and Op to the caller.
func InReply(request, reply any) (d Denial, found bool) {
	note := func(refusal *api.Error) bool {
		denied := refusal != nil && refusal.Code == api.CodeAccessDenied
		if denied && !found {
			d.Reason, found = refusal.Message, true
		}
		return denied
	}
	switch reply := reply.(type) {
	case *api.Refusal:
		note(reply.Error)
	case *api.ChangeReply:
		for _, failure := range reply.Failures {
			if note(failure.Error) && len(d.Jobs) < maxJobs {
				d.Jobs = append(d.Jobs, clip(string(failure.JobID)))
			}
		}
	case *api.SubmitReply:
		for _, result := range reply.Results {
			note(result.Error)
		}
	}
	if found {
		d.describe(request)
	}
	return d, found
}

// describe notes what was asked, without any value that could be a secret.
func (d *Denial) describe(request any) {
	keys := func(set map[string]api.Value) string { return strings.Join(slices.Sorted(maps.Keys(set)), ",") }
	job := func(id api.Value) {
		if id != "" {
			d.Jobs = []string{clip(string(id))}
		}
	}
	switch request := request.(type) {
	case *api.CancelRequest:
		if request.Signal != 0 {
			d.Asked = "signal " + strconv.Itoa(request.Signal)
		}
	case *api.ControlRequest:
		d.Asked = string(request.Action)
	case *api.UpdateJobsRequest:
		d.Asked = keys(request.Set)
	case *api.UpdateNodesRequest:
		d.Asked, d.Nodes = keys(request.Set), request.Nodes
	case *api.UpdatePartitionRequest:
		d.Asked = strings.TrimSpace(verb(request.Create, request.Delete) + request.Name + " " + keys(request.Set))
	case *api.UpdateReservationRequest:
		d.Asked = strings.TrimSpace(verb(request.Create, request.Delete) + request.Name + " " + keys(request.Set))
	case *api.ChangeAccountsRequest:
		if len(request.Changes) > 0 {
			first := &request.Changes[0]
			d.Asked = strings.Join(slices.Concat([]string{string(first.Verb), string(first.Entity)}, first.Where.Users, first.Where.Accounts, first.Where.QOS), " ")
		}
	case *api.ScriptRequest:
		job(request.JobID)
	case *api.StoredRequest:
		d.Asked = string(request.Kind)
		job(api.Value(strconv.FormatUint(request.JobID, 10)))
	case *api.ReleaseRequest:
		job(api.Value(strconv.FormatUint(request.JobID, 10)))
	case *api.AuditRequest:
		job(request.Filter.Job)
	}
}

func verb(create, remove bool) string {
	switch {
	case create:
		return "create "
	case remove:
		return "delete "
	}
	return ""
}
