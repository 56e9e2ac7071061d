package api

import "slices"

// MaxReservations bounds a cluster's reservations, since every start is checked against them all.
const MaxReservations = 1000

// The flags of a reservation.
const (
	// Maint is for maintenance. It may overlap others, and keeps their jobs out too.
	Maint = "MAINT"
	// IgnoreJobs lets it be made on nodes whose jobs will still be running.
	IgnoreJobs = "IGNORE_JOBS"
	// Overlap lets it share nodes with other reservations, whose jobs may all use them.
	Overlap = "OVERLAP"
	// AnyNodes lets the jobs of one that holds only licences run anywhere.
	AnyNodes = "ANY_NODES"
	// SpecNodes says that its nodes were named, and not chosen.
	SpecNodes = "SPEC_NODES"
	// PartNodes says that it took all nodes of its partition.
	PartNodes = "PART_NODES"
	// UserDelete lets those who may use it delete it.
	UserDelete = "USER_DELETE"

	Hourly  = "HOURLY"
	Daily   = "DAILY"
	Weekday = "WEEKDAY"
	Weekend = "WEEKEND"
	Weekly  = "WEEKLY"
)

// Reservation keeps resources for some users, for a time.
type Reservation struct {
	Name string `json:"name"`
	// ID is never used again.
	ID uint32 `json:"id"`
	// StartTime and EndTime are those of the first period. In a reply they are the current or next one's.
	StartTime int64 `json:"start_time"`
	EndTime   int64 `json:"end_time"`
	// Zone is the seconds east of UTC by which weekdays are told from weekends.
	Zone  int      `json:"zone,omitempty"`
	Flags []string `json:"flags,omitempty"`

	// Nodes is a hostlist. It holds them whole, unless Shares says which parts.
	Nodes     string    `json:"nodes,omitempty"`
	Shares    []Share   `json:"shares,omitempty"`
	Licenses  []License `json:"licenses,omitempty"`
	Partition string    `json:"partition,omitempty"`
	Features  string    `json:"features,omitempty"`

	// A list names who may use it, or with a minus before each name who may not.
	Users    []string `json:"users,omitempty"`
	Groups   []string `json:"groups,omitempty"`
	Accounts []string `json:"accounts,omitempty"`
	Comment  string   `json:"comment,omitempty"`

	// CPUs and Cores are totals, and are set in replies only.
	CPUs  int `json:"cpus,omitempty"`
	Cores int `json:"cores,omitempty"`
}

// Has reports whether a flag is set.
func (r *Reservation) Has(flag string) bool { return slices.Contains(r.Flags, flag) }

// State is ACTIVE or INACTIVE, for one in a reply.
func (r *Reservation) State(now int64) string {
	if r.StartTime <= now && now < r.EndTime {
		return "ACTIVE"
	}
	return "INACTIVE"
}

// UpdateReservationRequest creates, changes or deletes a reservation. It is for operators.
type UpdateReservationRequest struct {
	Key string `json:"key,omitempty"`
	// Name may be left out of a new one, which is then named after its first account or user.
	Name   string `json:"name,omitempty"`
	Create bool   `json:"create,omitempty"`
	Delete bool   `json:"delete,omitempty"`
	// Set is keyed as in "scontrol create reservation", in any letter case. Times may be Unix seconds.
	Set map[string]Value `json:"set,omitempty"`
}

// UpdateReservationReply names the reservation.
type UpdateReservationReply struct {
	Name string `json:"name"`
}
