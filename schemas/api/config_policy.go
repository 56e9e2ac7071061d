package api

// PriorityConfig comes from the keys that begin with Priority.
type PriorityConfig struct {
	Multifactor       bool     `json:"multifactor,omitempty"`
	WeightAge         int64    `json:"weight_age,omitempty"`
	WeightAssociation int64    `json:"weight_association,omitempty"`
	WeightFairShare   int64    `json:"weight_fair_share,omitempty"`
	WeightJobSize     int64    `json:"weight_job_size,omitempty"`
	WeightPartition   int64    `json:"weight_partition,omitempty"`
	WeightQOS         int64    `json:"weight_qos,omitempty"`
	WeightTRES        []Weight `json:"weight_tres,omitempty"`
	MaxAge            int      `json:"max_age,omitempty"`
	FavorSmall        bool     `json:"favor_small,omitempty"`
	// HalfLife is how fast usage decays. With 0 it does not.
	HalfLife int `json:"half_life,omitempty"`
	// CalcPeriod is how often fair shares are worked out.
	CalcPeriod int `json:"calc_period,omitempty"`
	// MaxTRES bills a job for the dearest of its resources on nodes, and not for their sum.
	MaxTRES bool `json:"max_tres,omitempty"`
}

// Weight is what one unit of a TRES counts for.
type Weight struct {
	TRES string  `json:"tres"`
	Each float64 `json:"each"`
}

// Enforcement is AccountingStorageEnforce, with what each of its options implies.
type Enforcement struct {
	Associations bool `json:"associations,omitempty"`
	Limits       bool `json:"limits,omitempty"`
	QOS          bool `json:"qos,omitempty"`
	// Safe starts a job only if GrpTRESMins would let it run to its time limit.
	Safe   bool `json:"safe,omitempty"`
	WCKeys bool `json:"wckeys,omitempty"`
}

// PreemptConfig says who preempts whom.
type PreemptConfig struct {
	// By is PreemptByPartition, PreemptByQOS, or empty for no preemption.
	By string `json:"by,omitempty"`
	// Mode is the cluster's PreemptMode.
	Mode string `json:"mode,omitempty"`
	// ExemptTime is how long a job runs before it may be cancelled or requeued.
	ExemptTime int `json:"exempt_time,omitempty"`
	// YoungestFirst prefers, of jobs that rank alike, the one that started last and not the smallest.
	YoungestFirst bool `json:"youngest_first,omitempty"`
	// SendUserSignal gives a preempted job the signal that it asked for ahead of its time limit.
	SendUserSignal bool `json:"send_user_signal,omitempty"`
}

// The values of PreemptConfig.By.
const (
	PreemptByPartition = "partition"
	PreemptByQOS       = "qos"
)

// PreemptMode is what becomes of a preempted job.
type PreemptMode string

// The modes.
const (
	PreemptCancel  PreemptMode = "CANCEL"
	PreemptRequeue PreemptMode = "REQUEUE"
	PreemptSuspend PreemptMode = "SUSPEND"
)

// Privacy is PrivateData: what ordinary users may not see, unless it is their own.
type Privacy struct {
	Accounts     bool `json:"accounts,omitempty"`
	Jobs         bool `json:"jobs,omitempty"`
	Nodes        bool `json:"nodes,omitempty"`
	Partitions   bool `json:"partitions,omitempty"`
	Reservations bool `json:"reservations,omitempty"`
	Usage        bool `json:"usage,omitempty"`
	Users        bool `json:"users,omitempty"`
}

// Topology is the network's shape, from topology.conf.
type Topology struct {
	// Blocks says that a job must stay within the lowest level that is large enough for it. Otherwise it
	// takes the lowest level that has room now.
	Blocks bool `json:"blocks,omitempty"`
	// Optional lets a job span nodes that no switch joins.
	Optional bool `json:"optional,omitempty"`
	// Switches are in order of level. Groups of blocks are switches too.
	Switches []Switch `json:"switches"`
}

// Switch joins nodes, at level 0, or other switches.
type Switch struct {
	Name  string `json:"name"`
	Level int    `json:"level,omitempty"`
	// Nodes and Switches are hostlists. Nodes has all that are beneath it.
	Nodes    string `json:"nodes,omitempty"`
	Switches string `json:"switches,omitempty"`
}
