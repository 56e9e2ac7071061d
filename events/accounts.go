package events

import "github.com/sluice-hpc/sluice/schemas/api"

// AccountsChanged is one whole change to accounts, users, associations and QOS. Accounting writes it,
// and has checked that the records still hang together. A duplicate changes nothing.
type AccountsChanged struct {
	// Remove comes first, and only its records' names and keys count.
	Remove api.Records `json:"remove"`
	Put    api.Records `json:"put"`
	By     Actor       `json:"by,omitzero"`
}

// UsageReset forgets the usage that fair share and limits go by. Accounting writes it. A duplicate
// forgets what has been used since.
type UsageReset struct {
	Associations []api.AssociationKey `json:"associations,omitempty"`
	QOS          []string             `json:"qos,omitempty"`
	By           Actor                `json:"by,omitzero"`
}

// JobsImported brings the history of another workload manager. Submission writes it, since no new job
// may get one of its ids. A duplicate changes nothing.
type JobsImported struct {
	Records []api.Record `json:"records"`
	By      Actor        `json:"by"`
}

// TokensRevoked ends some of a user's tokens. Accounting writes it. A duplicate changes nothing.
type TokensRevoked struct {
	Revocation api.Revocation `json:"revocation"`
	By         Actor          `json:"by"`
}

// PresetSaved adds or replaces a user's preset. Accounting writes it. A duplicate changes nothing.
type PresetSaved struct {
	Preset api.Preset `json:"preset"`
}

// PresetDeleted removes one. Accounting writes it. A duplicate changes nothing.
type PresetDeleted struct {
	Owner string `json:"owner"`
	Name  string `json:"name"`
	By    Actor  `json:"by"`
}
