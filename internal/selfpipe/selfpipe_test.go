package selfpipe

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
)

var caught = Catch(syscall.SIGUSR1, syscall.SIGTERM, syscall.SIGPIPE)

func TestSignalsArriveWhileTheRuntimeIsBusy(t *testing.T) {
	go func() {
		for t.Context().Err() == nil {
			runtime.GC()
		}
	}()
	for i := range 2000 {
		sent := []syscall.Signal{syscall.SIGUSR1, syscall.SIGTERM}[i%2]
		if err := syscall.Kill(os.Getpid(), sent); err != nil {
			t.Fatal(err)
		}
		if got := <-caught; got != sent {
			t.Fatalf("sent %v and caught %v", sent, got)
		}
	}
}

func TestAChildInheritsNoneOfIt(t *testing.T) {
	exit, _ := errors.AsType[*exec.ExitError](exec.Command("sh", "-c", "kill -PIPE $$").Run())
	if exit == nil || exit.Sys().(syscall.WaitStatus).Signal() != syscall.SIGPIPE {
		t.Errorf("SIGPIPE ended a child with %v", exit)
	}
}
