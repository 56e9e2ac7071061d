// Package history measures what a long history or a long queue costs a cluster. It has only benchmarks.
package history
