// Package oneproc keeps a program on one processor until its first garbage collection.
//
// Most commands end before that. With a second processor, each new goroutine and timer wakes a thread
// that finds nothing to do, which costs such a command about a twentieth of its time.
//
// The package imports nothing but the runtime, so that it is initialised before the others.
package oneproc

import "runtime"

// all is how many the program would have had.
var all = runtime.GOMAXPROCS(1)

// The first collection finds this object unreachable.
func init() { runtime.AddCleanup(new(*byte), func(count int) { runtime.GOMAXPROCS(count) }, all) }
