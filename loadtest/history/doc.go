// Package history measures what a long history costs a cluster. It has only a benchmark.
package history
