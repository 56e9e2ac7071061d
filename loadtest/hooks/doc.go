// Package hooks measures what a site's scripts cost a real cluster.
//
//	go test ./loadtest/hooks -bench . -benchtime 3x
package hooks
