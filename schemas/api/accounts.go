package api

// The records that every cluster has from the start.
const (
	RootAccount = "root"
	RootUser    = "root"
	NormalQOS   = "normal"
)

// Records are accounts, users, associations and QOS, as sacctmgr keeps them.
type Records struct {
	Accounts     []Account     `json:"accounts,omitempty"`
	Users        []User        `json:"users,omitempty"`
	Associations []Association `json:"associations,omitempty"`
	QOS          []QOS         `json:"qos,omitempty"`
	// Clusters names the site's other clusters. Each keeps its own accounts.
	Clusters []string `json:"clusters,omitempty"`
}

// Empty reports whether there are none.
func (r *Records) Empty() bool {
	return len(r.Accounts)+len(r.Users)+len(r.Associations)+len(r.QOS)+len(r.Clusters) == 0
}

// Account is a group that jobs are charged to. Its place in the tree is in its Association.
type Account struct {
	Name         string `json:"name"`
	Description  string `json:"description,omitempty"`
	Organization string `json:"organization,omitempty"`
	// Coordinators may manage the account and those beneath it.
	Coordinators []string `json:"coordinators,omitempty"`
}

// AdminLevel is what a user may do beyond their own jobs. Empty is nothing.
type AdminLevel string

// The levels.
const (
	Operator      AdminLevel = "Operator"
	Administrator AdminLevel = "Administrator"
)

// User is a user that accounting knows.
type User struct {
	Name           string     `json:"name"`
	DefaultAccount string     `json:"default_account,omitempty"`
	AdminLevel     AdminLevel `json:"admin_level,omitempty"`
	WCKeys         []string   `json:"wckeys,omitempty"`
	DefaultWCKey   string     `json:"default_wckey,omitempty"`
}

// AssociationKey names an association. That of an account has no User and no Partition.
type AssociationKey struct {
	Account   string `json:"account"`
	User      string `json:"user,omitempty"`
	Partition string `json:"partition,omitempty"`
}

// ParentShares as an association's Shares makes it count as part of its parent.
const ParentShares = -1

// Association is an account's place in the tree, or a user's right to use an account.
type Association struct {
	Key AssociationKey `json:"key"`
	// ID is never used again.
	ID uint32 `json:"id"`
	// Parent is the account above this one. It is empty for the root and for users.
	Parent  string `json:"parent,omitempty"`
	Shares  int64  `json:"shares"`
	Comment string `json:"comment,omitempty"`

	// What is missing of these is inherited.
	Priority   *int64 `json:"priority,omitempty"`
	DefaultQOS string `json:"default_qos,omitempty"`
	// QOS replaces the parent's list, except that "+name" and "-name" change it, and "" empties it.
	QOS    []string `json:"qos,omitempty"`
	Limits []Limit  `json:"limits,omitempty"`
}

// The flags of a QOS that have an effect.
const (
	DenyOnLimit         = "DenyOnLimit"
	NoDecay             = "NoDecay"
	NoReserve           = "NoReserve"
	OverPartQOS         = "OverPartQOS"
	PartitionTimeLimit  = "PartitionTimeLimit"
	RequiresReservation = "RequiresReservation"
)

// QOS is a quality of service.
type QOS struct {
	Name        string   `json:"name"`
	ID          uint32   `json:"id"`
	Description string   `json:"description,omitempty"`
	Priority    int64    `json:"priority,omitempty"`
	Flags       []string `json:"flags,omitempty"`
	// UsageFactor multiplies what its jobs are charged. Missing is 1.
	UsageFactor *float64 `json:"usage_factor,omitempty"`
	Limits      []Limit  `json:"limits,omitempty"`

	// Preempt lists the QOS whose jobs this one's may preempt. The other three are about its own jobs'
	// preemption: PreemptMode replaces the cluster's, and the times are seconds.
	Preempt           []string `json:"preempt,omitempty"`
	PreemptMode       string   `json:"preempt_mode,omitempty"`
	GraceTime         int      `json:"grace_time,omitempty"`
	PreemptExemptTime *int     `json:"preempt_exempt_time,omitempty"`
}

// Limit is one bound of an association or a QOS.
type Limit struct {
	Name LimitName `json:"name"`
	// TRES is what the limit counts, such as "cpu" or "gres/gpu:a100", if it is not jobs or wall time.
	TRES string `json:"tres,omitempty"`
	// Value is in jobs, minutes, or the TRES's own unit, which for memory is MiB.
	Value int64 `json:"value"`
}

// LimitName is a limit as sacctmgr names it.
type LimitName string

// The limits of associations and QOS. On a QOS, MaxJobs and MaxSubmitJobs are for each user.
const (
	GrpJobs        LimitName = "GrpJobs"
	GrpSubmitJobs  LimitName = "GrpSubmitJobs"
	GrpTRES        LimitName = "GrpTRES"
	GrpTRESMins    LimitName = "GrpTRESMins"
	GrpTRESRunMins LimitName = "GrpTRESRunMins"
	GrpWall        LimitName = "GrpWall"
	MaxJobs        LimitName = "MaxJobs"
	MaxSubmitJobs  LimitName = "MaxSubmitJobs"
	MaxTRES        LimitName = "MaxTRES"
	MaxTRESMins    LimitName = "MaxTRESMins"
	MaxTRESPerNode LimitName = "MaxTRESPerNode"
	MaxWall        LimitName = "MaxWall"
)

// The limits that only a QOS has.
const (
	MaxJobsPerAccount        LimitName = "MaxJobsPerAccount"
	MaxSubmitJobsPerAccount  LimitName = "MaxSubmitJobsPerAccount"
	MaxTRESPerAccount        LimitName = "MaxTRESPerAccount"
	MaxTRESPerUser           LimitName = "MaxTRESPerUser"
	MaxTRESRunMinsPerAccount LimitName = "MaxTRESRunMinsPerAccount"
	MaxTRESRunMinsPerUser    LimitName = "MaxTRESRunMinsPerUser"
	MinTRES                  LimitName = "MinTRES"
)
