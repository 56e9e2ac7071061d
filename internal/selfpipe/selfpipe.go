// Package selfpipe catches signals for a program that may live for only a few milliseconds.
//
// os/signal starts three threads, and waits for one of them for each kind of signal. That is a twentieth
// of a short step's time. Here a handler writes the signal's number to a pipe, which a goroutine reads.
package selfpipe

import (
	"os"
	"os/signal"
	"syscall"
)

// backlog is how many signals wait for a receiver before the next are held back or dropped.
const backlog = 16

// Catch is signal.Notify for the rest of the process's life. Call it once, and leave these signals out
// of any call to os/signal.
func Catch(wanted ...syscall.Signal) <-chan os.Signal {
	caught := make(chan os.Signal, backlog)
	for _, number := range throughPipe(caught, wanted) {
		signal.Notify(caught, number)
	}
	return caught
}
