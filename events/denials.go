package events

// RequestRefused is a request that its sender had no right to make. Submission writes everything in
// this file, from what the other services and the bus tell it. None of it changes the state.
type RequestRefused struct {
	User string `json:"user"`
	Op   string `json:"op"`
	// Asked says what was wanted, such as "hold" or the keys of an update. It holds no values.
	Asked string `json:"asked,omitempty"`
	// Jobs are the first few that were refused, and Nodes is a hostlist.
	Jobs   []string `json:"jobs,omitempty"`
	Nodes  string   `json:"nodes,omitempty"`
	Reason string   `json:"reason,omitempty"`
}

// LoginFailed is a connection that the bus turned away. It holds no part of the token but the name.
type LoginFailed struct {
	Host string `json:"host"`
	// Claimed is the name in the token. Nothing vouches for it.
	Claimed string `json:"claimed,omitempty"`
	Reason  string `json:"reason"`
}

// DenialsOmitted counts the refusals of one User, or the failed logins from one Host, that came too
// fast to be logged. With neither, it counts those of any source.
type DenialsOmitted struct {
	User  string `json:"user,omitempty"`
	Host  string `json:"host,omitempty"`
	Count int    `json:"count"`
}
