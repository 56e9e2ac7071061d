// Package sluice is the root of Sluice, a workload manager that speaks Slurm. It holds only the
// tests of the repository as a whole. The Go client library is in tools/client.
package sluice
