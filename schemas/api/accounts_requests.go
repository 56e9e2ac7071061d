package api

// MaxRecordsBytes bounds all accounts, users, associations and QOS together, so that one message holds
// them. It is room for some 50,000 associations.
const MaxRecordsBytes = 6 << 20

// AccountsRequest asks for accounts, users, associations and QOS.
type AccountsRequest struct {
	// At asks about a past moment.
	At *Moment `json:"at,omitempty"`
}

// AccountsReply has every record that the caller may see.
type AccountsReply struct {
	Cluster string  `json:"cluster"`
	Records Records `json:"records"`
	// TRES names what the cluster counts.
	TRES []string `json:"tres"`
}

// Verb is what an AccountChange does.
type Verb string

// The verbs. Ensure adds what is missing and modifies what is there, as loading a dump does.
const (
	Add    Verb = "add"
	Modify Verb = "modify"
	Delete Verb = "delete"
	Ensure Verb = "ensure"
)

// Entity is a kind of record.
type Entity string

// The entities. The cluster's own settings are those of the root account's association.
const (
	EntityAccount     Entity = "account"
	EntityCluster     Entity = "cluster"
	EntityCoordinator Entity = "coordinator"
	EntityQOS         Entity = "qos"
	EntityUser        Entity = "user"
)

// RecordFilter selects records. One must match every field that is set, and any value of each.
type RecordFilter struct {
	Accounts   []string `json:"accounts,omitempty"`
	Users      []string `json:"users,omitempty"`
	Partitions []string `json:"partitions,omitempty"`
	// QOS selects those of that name, and associations that may use one of them.
	QOS             []string     `json:"qos,omitempty"`
	Parents         []string     `json:"parents,omitempty"`
	Descriptions    []string     `json:"descriptions,omitempty"`
	Organizations   []string     `json:"organizations,omitempty"`
	DefaultAccounts []string     `json:"default_accounts,omitempty"`
	AdminLevels     []AdminLevel `json:"admin_levels,omitempty"`
	WCKeys          []string     `json:"wckeys,omitempty"`
	IDs             []uint32     `json:"ids,omitempty"`
	// Clusters names other clusters to add or delete.
	Clusters []string `json:"clusters,omitempty"`
}

// AccountChange is one command of sacctmgr.
type AccountChange struct {
	Verb   Verb   `json:"verb"`
	Entity Entity `json:"entity"`
	// Where names what to add, or selects what to modify or delete.
	Where RecordFilter `json:"where"`
	// Set is keyed as in sacctmgr. A key that ends in + or - adds to a list, or takes from it.
	Set []Setting `json:"set,omitempty"`
	// Line is named in a refusal, for a change that comes from a file.
	Line int `json:"line,omitempty"`
}

// ChangeAccountsRequest makes all of its changes, in order, or none.
type ChangeAccountsRequest struct {
	Key     string          `json:"key,omitempty"`
	Changes []AccountChange `json:"changes"`
	// Clean starts from no accounts and no users but root. Those that the changes bring back keep their usage.
	Clean bool `json:"clean,omitempty"`
	// DryRun says what would change, and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
}

// ChangeAccountsReply names the records that have changed. The change is already on disk.
type ChangeAccountsReply struct {
	Added    RecordNames `json:"added"`
	Modified RecordNames `json:"modified"`
	Deleted  RecordNames `json:"deleted"`
	// Warnings name settings that were accepted but have no effect.
	Warnings []string `json:"warnings,omitempty"`
}

// RecordNames names some records.
type RecordNames struct {
	Accounts     []string         `json:"accounts,omitempty"`
	Users        []string         `json:"users,omitempty"`
	Associations []AssociationKey `json:"associations,omitempty"`
	QOS          []string         `json:"qos,omitempty"`
	Clusters     []string         `json:"clusters,omitempty"`
}

// Len counts the names.
func (n *RecordNames) Len() int {
	return len(n.Accounts) + len(n.Users) + len(n.Associations) + len(n.QOS) + len(n.Clusters)
}
