package policy

import "github.com/sluice-hpc/sluice/schemas/api"

// A measure is what a limit counts.
type measure uint8

const (
	submittedJobs measure = iota
	runningJobs
	runningTRES
	// runMinutes is what running jobs will still use, and usedMinutes what jobs have used.
	runMinutes
	usedMinutes
	usedWall
	// The rest concern one job.
	jobTRES
	nodeTRES
	jobMinutes
	jobWall
)

// A stage is when a limit is checked.
type stage uint8

const (
	onSubmit stage = 1 << iota
	onStart
	onJob
)

func (m measure) stage() stage {
	switch {
	case m == submittedJobs:
		return onSubmit
	case m < jobTRES:
		return onStart
	}
	return onJob
}

// A scope is which of a QOS's jobs a limit counts together.
type scope uint8

const (
	perQOS scope = iota
	perUser
	perAccount
)

type limitKind struct {
	name    api.LimitName
	measure measure
	per     scope
	// qosOnly says that no association can have it.
	qosOnly bool
	// reason follows "Assoc" or "QOS", and * in it stands for the resource. The others replace it.
	reason, cpuReason, nodeReason, qosReason string
}

var limitKinds = []limitKind{
	{name: api.GrpJobs, measure: runningJobs, reason: "GrpJobsLimit"},
	{name: api.GrpSubmitJobs, measure: submittedJobs, reason: "GrpSubmitJobsLimit"},
	{name: api.GrpTRES, measure: runningTRES, reason: "Grp*", cpuReason: "GrpCpuLimit", nodeReason: "GrpNodeLimit"},
	{name: api.GrpTRESMins, measure: usedMinutes, reason: "Grp*Minutes", cpuReason: "GrpCPUMinutesLimit"},
	{name: api.GrpTRESRunMins, measure: runMinutes, reason: "Grp*RunMinutes", cpuReason: "GrpCPURunMinutesLimit"},
	{name: api.GrpWall, measure: usedWall, reason: "GrpWallLimit"},
	{name: api.MaxJobs, measure: runningJobs, per: perUser, reason: "MaxJobsLimit", qosReason: "MaxJobsPerUserLimit"},
	{name: api.MaxSubmitJobs, measure: submittedJobs, per: perUser, reason: "MaxSubmitJobLimit", qosReason: "MaxSubmitJobPerUserLimit"},
	{name: api.MaxTRES, measure: jobTRES, reason: "Max*PerJob", cpuReason: "MaxCpuPerJobLimit", nodeReason: "MaxNodePerJobLimit"},
	{name: api.MaxTRESMins, measure: jobMinutes, reason: "Max*MinutesPerJob", cpuReason: "MaxCpuMinutesPerJobLimit"},
	{name: api.MaxTRESPerNode, measure: nodeTRES, reason: "Max*PerNode"},
	{name: api.MaxWall, measure: jobWall, reason: "MaxWallDurationPerJobLimit"},
	{name: api.MaxJobsPerAccount, measure: runningJobs, per: perAccount, qosOnly: true, reason: "MaxJobsPerAccount"},
	{name: api.MaxSubmitJobsPerAccount, measure: submittedJobs, per: perAccount, qosOnly: true, reason: "MaxSubmitJobsPerAccount"},
	{name: api.MaxTRESPerAccount, measure: runningTRES, per: perAccount, qosOnly: true, reason: "Max*PerAccount"},
	{name: api.MaxTRESPerUser, measure: runningTRES, per: perUser, qosOnly: true, reason: "Max*PerUser", cpuReason: "MaxCpuPerUserLimit", nodeReason: "MaxNodePerUserLimit"},
	{name: api.MaxTRESRunMinsPerAccount, measure: runMinutes, per: perAccount, qosOnly: true, reason: "Max*RunMinsPerAccount"},
	{name: api.MaxTRESRunMinsPerUser, measure: runMinutes, per: perUser, qosOnly: true, reason: "Max*RunMinsPerUser"},
	{name: api.MinTRES, measure: jobTRES, qosOnly: true, reason: "Min*", cpuReason: "MinCpuNotSatisfied"},
}

func kindOf(name api.LimitName) *limitKind {
	for i := range limitKinds {
		if limitKinds[i].name == name {
			return &limitKinds[i]
		}
	}
	return nil
}
