// Package api is Sluice's public NATS contract: subjects, requests and replies.
//
// A message is JSON or MessagePack with the same field names, and a reply uses its request's
// encoding. Times are Unix seconds, time limits are minutes and memory is MiB. A zero value means
// "not set" and is left out. Fields are added, and never removed, renamed or retyped: the log
// stores some of these types too.
package api

//go:generate go tool msgp -file . -o msgp_gen.go -io=false -tests=false -d "tag json"
