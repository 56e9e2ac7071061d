package api

import (
	"fmt"
	"net/url"
	"strings"
)

//msgp:ignore Op

// Op is a kind of request, and the last token of its subject.
type Op string

// The requests, by the service that answers them.
const (
	OpSubmit Op = "submit" // submission
	OpImport Op = "import"

	OpCancel            Op = "cancel" // scheduling
	OpControl           Op = "control"
	OpUpdateJobs        Op = "update_jobs"
	OpUpdateNodes       Op = "update_nodes"
	OpUpdatePartition   Op = "update_partition"
	OpUpdateReservation Op = "update_reservation"
	OpReconfigure       Op = "reconfigure"

	OpCreateStep Op = "create_step" // node
	OpRelease    Op = "release"

	OpJobs     Op = "jobs" // gateway
	OpCluster  Op = "cluster"
	OpScript   Op = "script"
	OpDiag     Op = "diag"
	OpPing     Op = "ping"
	OpAudit    Op = "audit"
	OpFrames   Op = "frames"
	OpAccounts Op = "accounts"
	OpShares   Op = "shares"
	OpWhy      Op = "why"
	OpQueue    Op = "queue"
	OpPresets  Op = "presets"

	OpHistory        Op = "history" // accounting
	OpStored         Op = "stored"
	OpSQL            Op = "sql"
	OpActivity       Op = "activity"
	OpIdleGPUs       Op = "idle_gpus"
	OpUsage          Op = "usage"
	OpChangeAccounts Op = "change_accounts"
	OpSearch         Op = "search"
	OpSamples        Op = "samples"
	OpRevoke         Op = "revoke"
	OpSavePreset     Op = "save_preset"
)

// RequestSubject is where user sends op.
func RequestSubject(user string, op Op) string {
	return "sluice.api." + EscapeName(user) + "." + string(op)
}

// InboxPrefix is the only prefix under which user may receive replies.
func InboxPrefix(user string) string { return "_INBOX." + EscapeName(user) }

// JobChangesSubject carries a JobChanges message, in JSON, whenever user's jobs change state.
func JobChangesSubject(user string) string { return "sluice.jobs." + EscapeName(user) }

// PresenceSubject is what a client listens on to show that it is still there. It need not answer.
// When nobody listens for PresenceGrace, its interactive job or its step is ended.
func PresenceSubject(user, client string) string { return InboxPrefix(user) + ".present." + client }

// EscapeName turns a user or node name into one subject token. Every byte other than an ASCII
// letter, a digit, '-' or '_' becomes %XX, so that alice cannot match alice.smith's subjects.
func EscapeName(name string) string {
	var token strings.Builder
	for _, c := range []byte(name) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '-', c == '_':
			token.WriteByte(c)
		default:
			fmt.Fprintf(&token, "%%%02X", c)
		}
	}
	return token.String()
}

// UnescapeName reverses EscapeName. It accepts only the one spelling that EscapeName gives.
func UnescapeName(token string) (name string, ok bool) {
	name, err := url.PathUnescape(token)
	return name, err == nil && name != "" && EscapeName(name) == token
}
