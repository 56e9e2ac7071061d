//go:build !(linux && amd64)

package selfpipe

import (
	"os"
	"syscall"
)

// throughPipe has no handler for this system, so it leaves every signal to os/signal.
func throughPipe(_ chan<- os.Signal, wanted []syscall.Signal) (left []syscall.Signal) { return wanted }
