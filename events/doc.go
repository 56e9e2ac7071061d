// Package events defines the facts in Sluice's log and how frames of them are encoded.
//
// A job's life, with the service that writes each fact:
//
//	JobSubmitted (submission) -> JobAllocated (scheduling) -> RunStarted, RunEnded (node)
//	  -> JobFinished or JobRequeued (scheduling)
//
// JobStopOrdered asks for a run to end early, and may cross its RunEnded. A fact that no longer
// applies when it is folded changes nothing.
//
// Events are for ever: add fields, and never reuse or retype one.
package events

//go:generate go tool msgp -file . -o msgp_gen.go -io=false -tests=false -d "tag json"
