package events

import (
	"maps"
	"slices"
	"sync"
)

// makers has one entry for each kind of event. It is built on first use, which most commands never reach.
var makers = byKind(
	maker[RequestAnswered],
	maker[PayloadsSealed],
	maker[Restored],
	maker[VersionStarted],
	maker[JobSubmitted],
	maker[ArraySplit],
	maker[ArrayThrottled],
	maker[JobHeld],
	maker[JobReleased],
	maker[JobUpdated],
	maker[JobAllocated],
	maker[JobSignalled],
	maker[JobStopOrdered],
	maker[JobFinished],
	maker[JobRequeued],
	maker[NodeRegistered],
	maker[NodeLost],
	maker[RunStarted],
	maker[RunEnded],
	maker[Configured],
	maker[PartitionDefined],
	maker[PartitionDeleted],
	maker[NodesRedefined],
	maker[NodesOrdered],
	maker[StepStopOrdered],
	maker[JobSuspended],
	maker[JobResumed],
	maker[StepCreated],
	maker[StepStarted],
	maker[StepEnded],
	maker[ClientLost],
	maker[AccountsChanged],
	maker[UsageReset],
	maker[RequestRefused],
	maker[LoginFailed],
	maker[DenialsOmitted],
	maker[GPUFailed],
	maker[GPURepartitioned],
	maker[GPUsIdle],
	maker[NodeFaulted],
	maker[JobPreempted],
	maker[JobsImported],
	maker[ReservationDefined],
	maker[ReservationDeleted],
	maker[ScriptEnded],
	maker[StagingBegan],
	maker[StagingHurried],
	maker[NodesPowered],
	maker[PowerProgramEnded],
	maker[NodesCapped],
	maker[NodesCreated],
	maker[NodesDeleted],
	maker[TokensRevoked],
	maker[PresetSaved],
	maker[PresetDeleted],
)

// Kinds lists every kind of event, in alphabetical order.
func Kinds() []string { return slices.Sorted(maps.Keys(makers())) }

func maker[T any, P interface {
	*T
	Event
}]() Event {
	return P(new(T))
}

func byKind(all ...func() Event) func() map[string]func() Event {
	return sync.OnceValue(func() map[string]func() Event {
		table := make(map[string]func() Event, len(all))
		for _, newEvent := range all {
			table[newEvent().Kind()] = newEvent
		}
		return table
	})
}

//revive:disable:exported Each Kind below implements Event.

func (*RequestAnswered) Kind() string    { return "request_answered" }
func (*PayloadsSealed) Kind() string     { return "payloads_sealed" }
func (*Restored) Kind() string           { return "restored" }
func (*VersionStarted) Kind() string     { return "version_started" }
func (*JobSubmitted) Kind() string       { return "job_submitted" }
func (*ArraySplit) Kind() string         { return "array_split" }
func (*ArrayThrottled) Kind() string     { return "array_throttled" }
func (*JobHeld) Kind() string            { return "job_held" }
func (*JobReleased) Kind() string        { return "job_released" }
func (*JobUpdated) Kind() string         { return "job_updated" }
func (*JobAllocated) Kind() string       { return "job_allocated" }
func (*JobSignalled) Kind() string       { return "job_signalled" }
func (*JobStopOrdered) Kind() string     { return "job_stop_ordered" }
func (*JobFinished) Kind() string        { return "job_finished" }
func (*JobRequeued) Kind() string        { return "job_requeued" }
func (*NodeRegistered) Kind() string     { return "node_registered" }
func (*NodeLost) Kind() string           { return "node_lost" }
func (*RunStarted) Kind() string         { return "run_started" }
func (*RunEnded) Kind() string           { return "run_ended" }
func (*Configured) Kind() string         { return "configured" }
func (*PartitionDefined) Kind() string   { return "partition_defined" }
func (*PartitionDeleted) Kind() string   { return "partition_deleted" }
func (*NodesRedefined) Kind() string     { return "nodes_redefined" }
func (*NodesOrdered) Kind() string       { return "nodes_ordered" }
func (*StepStopOrdered) Kind() string    { return "step_stop_ordered" }
func (*JobSuspended) Kind() string       { return "job_suspended" }
func (*JobResumed) Kind() string         { return "job_resumed" }
func (*StepCreated) Kind() string        { return "step_created" }
func (*StepStarted) Kind() string        { return "step_started" }
func (*StepEnded) Kind() string          { return "step_ended" }
func (*ClientLost) Kind() string         { return "client_lost" }
func (*AccountsChanged) Kind() string    { return "accounts_changed" }
func (*UsageReset) Kind() string         { return "usage_reset" }
func (*RequestRefused) Kind() string     { return "request_refused" }
func (*LoginFailed) Kind() string        { return "login_failed" }
func (*DenialsOmitted) Kind() string     { return "denials_omitted" }
func (*GPUFailed) Kind() string          { return "gpu_failed" }
func (*GPURepartitioned) Kind() string   { return "gpu_repartitioned" }
func (*GPUsIdle) Kind() string           { return "gpus_idle" }
func (*NodeFaulted) Kind() string        { return "node_faulted" }
func (*JobPreempted) Kind() string       { return "job_preempted" }
func (*JobsImported) Kind() string       { return "jobs_imported" }
func (*ReservationDefined) Kind() string { return "reservation_defined" }
func (*ReservationDeleted) Kind() string { return "reservation_deleted" }
func (*ScriptEnded) Kind() string        { return "script_ended" }
func (*StagingBegan) Kind() string       { return "staging_began" }
func (*StagingHurried) Kind() string     { return "staging_hurried" }
func (*NodesPowered) Kind() string       { return "nodes_powered" }
func (*PowerProgramEnded) Kind() string  { return "power_program_ended" }
func (*NodesCapped) Kind() string        { return "nodes_capped" }
func (*NodesCreated) Kind() string       { return "nodes_created" }
func (*NodesDeleted) Kind() string       { return "nodes_deleted" }
func (*TokensRevoked) Kind() string      { return "tokens_revoked" }
func (*PresetSaved) Kind() string        { return "preset_saved" }
func (*PresetDeleted) Kind() string      { return "preset_deleted" }
