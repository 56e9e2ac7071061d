package api

// PriorityFactors are the parts of a pending job's priority in one partition, each from 0 to 1.
type PriorityFactors struct {
	Partition string `json:"partition"`
	// Priority is the weighted sum, less the job's nice value.
	Priority        int64   `json:"priority"`
	Age             float64 `json:"age,omitempty"`
	Association     float64 `json:"association,omitempty"`
	FairShare       float64 `json:"fair_share,omitempty"`
	JobSize         float64 `json:"job_size,omitempty"`
	PartitionFactor float64 `json:"partition_factor,omitempty"`
	QOS             float64 `json:"qos,omitempty"`
	// TRES has one for each of the configuration's WeightTRES.
	TRES []float64 `json:"tres,omitempty"`
}

// SharesRequest asks how associations stand in the fair-share tree.
type SharesRequest struct {
	// Accounts, if given, selects their associations.
	Accounts []string `json:"accounts,omitempty"`
	// Users selects whose associations are listed beneath the accounts, unless AllUsers is set.
	Users    []string `json:"users,omitempty"`
	AllUsers bool     `json:"all_users,omitempty"`
	// TRES adds each association's minutes of every resource.
	TRES bool `json:"tres,omitempty"`
	// At asks about a past moment.
	At *Moment `json:"at,omitempty"`
}

// SharesReply lists associations in the order of the tree.
type SharesReply struct {
	Cluster string `json:"cluster"`
	// TRES names what UsedMinutes and RunMinutes count.
	TRES   []string    `json:"tres,omitempty"`
	Shares []FairShare `json:"shares"`
}

// FairShare is how one association stands.
type FairShare struct {
	Key AssociationKey `json:"key"`
	ID  uint32         `json:"id"`
	// Depth counts the accounts above it.
	Depth      int     `json:"depth,omitempty"`
	Shares     int64   `json:"shares"`
	NormShares float64 `json:"norm_shares"`
	// Usage is in billing-seconds, after decay. NormUsage is its part of the cluster's, and EffectiveUsage of its parent's.
	Usage          float64 `json:"usage"`
	NormUsage      float64 `json:"norm_usage"`
	EffectiveUsage float64 `json:"effective_usage"`
	// Level is NormShares over EffectiveUsage. It is missing where that is infinite.
	Level *float64 `json:"level,omitempty"`
	// Factor is a user's rank among all users, from 0 to 1.
	Factor float64 `json:"factor,omitempty"`

	// MinuteLimits are its GrpTRESMins. RunMinutes is what its running jobs may still use.
	MinuteLimits []Limit `json:"minute_limits,omitempty"`
	UsedMinutes  []int64 `json:"used_minutes,omitempty"`
	RunMinutes   []int64 `json:"run_minutes,omitempty"`
}
