package batch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// LoginTimeout is how long a user's profile may take, as in Slurm.
const LoginTimeout = 8 * time.Second

// The markers set the variables apart from whatever the profile prints. printEnv suits every shell.
const (
	beginMarker = "SLUICE-ENV-BEGIN"
	endMarker   = "SLUICE-ENV-END"
	printEnv    = `/usr/bin/env printf '\0` + beginMarker + `\0'; /usr/bin/env -0; /usr/bin/env printf '` + endMarker + `\0'`
)

// LoginEnv returns the environment of a login shell that it runs as user, until ctx ends.
func LoginEnv(ctx context.Context, user identity.User) ([]string, error) {
	env := minimalEnv(user)
	shell := keeper.Getenv(env, "SHELL")
	cmd := exec.Command(shell, "-c", printEnv)
	cmd.Args[0], cmd.Env, cmd.Dir = "-"+shell[strings.LastIndex(shell, "/")+1:], env, "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if os.Geteuid() == 0 && user.UID != 0 {
		credential := &syscall.Credential{Uid: user.UID, Gid: user.GID}
		for _, group := range user.Groups {
			credential.Groups = append(credential.Groups, group.GID)
		}
		cmd.SysProcAttr.Credential = credential
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = output.Close() })()
	env, err = readEnv(output)
	// The shell has said all that matters, and what its profile started is not wanted.
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	go func() { _ = cmd.Wait() }()
	if err != nil && ctx.Err() != nil {
		err = errors.New("it took too long")
	}
	if err != nil {
		return nil, fmt.Errorf("login shell %s: %w", shell, err)
	}
	return env, nil
}

func readEnv(output io.Reader) ([]string, error) {
	reader := bufio.NewReader(io.LimitReader(output, api.MaxEnvBytes))
	var entries []string
	for {
		entry, err := reader.ReadString(0)
		if err != nil {
			return nil, errors.New("it printed no environment")
		}
		if entry = entry[:len(entry)-1]; entry == endMarker {
			return entries[slices.Index(entries, beginMarker)+1:], nil
		}
		entries = append(entries, entry)
	}
}
