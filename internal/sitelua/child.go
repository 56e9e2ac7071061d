package sitelua

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// pollInterval is how soon a function that is busy is asked again.
const pollInterval = 5 * time.Second

// Main runs one stage, whose folder is its argument. The last line that it prints says why it failed.
func Main(args []string) int {
	if len(args) != 1 {
		fmt.Fprintln(os.Stderr, "the services start this themselves, for burst_buffer.lua")
		return 2
	}
	// The service has died. Its successor will run the stage again, and must not find this one's commands still at work.
	orphaned := make(chan os.Signal, 1)
	signal.Notify(orphaned, syscall.SIGTERM)
	go func() {
		<-orphaned
		_ = os.RemoveAll(args[0])
		_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	}()
	if err := runErrand(args[0]); err != nil {
		fmt.Fprintln(os.Stderr, "\n"+strings.Join(strings.Fields(err.Error()), " "))
		return 1
	}
	return 0
}

func runErrand(dir string) error {
	var e errand
	data, err := os.ReadFile(filepath.Join(dir, errandFile))
	if err == nil {
		err = json.Unmarshal(data, &e)
	}
	if err != nil {
		return err
	}
	state := lua.NewState()
	defer state.Close() // It closes the files that the script left open.
	if err := load(state, e.File, func(_, text string) { fmt.Println(text) }); err != nil {
		return err
	}
	for _, next := range e.Calls {
		if next.Optional && state.GetGlobal(next.Function) == lua.LNil {
			continue
		}
		reply, err := invoke(state, next, table(state, e.Info))
		if err == nil && next.Replies {
			err = os.WriteFile(filepath.Join(dir, replyFile), []byte(reply), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func invoke(state *lua.LState, next invocation, info *lua.LTable) (string, error) {
	var args []lua.LValue
	for _, arg := range next.Args {
		args = append(args, lua.LString(arg))
	}
	for ; ; time.Sleep(pollInterval) {
		switch status, message, err := call(state, next.Function, append(args, info)...); {
		case err != nil:
			return "", err
		case status != success:
			return "", errors.New(cmp.Or(message, next.Function+" failed"))
		case message != busy:
			return message, nil
		}
	}
}
