// Package mps runs NVIDIA's MPS control daemon, one for each user on each GPU, with the user's rights.
// The daemons outlive the agent, which finds them again by their folders.
package mps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	program = "nvidia-cuda-mps-control"
	// patience bounds one run of the program.
	patience   = 10 * time.Second
	folderName = "%d-%d-%d"
)

// ErrNoProgram means that MPS is not installed.
var ErrNoProgram = errors.New(program + " is not on the agent's PATH")

// Key names a daemon.
type Key struct {
	UID, GID uint32
	// Device is the Index of its GPU.
	Device int
}

// Daemons are those of one node. It is safe for concurrent use.
type Daemons struct {
	// Dir holds a folder for each, and users must be able to pass through it.
	Dir   string
	mutex sync.Mutex
}

func (d *Daemons) folder(key Key) string {
	return filepath.Join(d.Dir, fmt.Sprintf(folderName, key.UID, key.GID, key.Device))
}

// Ensure starts a daemon for the GPU that selector names, unless it runs. It returns the variable
// by which clients find it.
func (d *Daemons) Ensure(key Key, selector string) (variable string, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if _, err := exec.LookPath(program); err != nil {
		return "", ErrNoProgram
	}
	folder := d.folder(key)
	variable = "CUDA_MPS_PIPE_DIRECTORY=" + folder
	if _, err := os.Stat(folder); err == nil && d.control(key, "get_server_list", nil) == nil {
		return variable, nil
	}
	err = errors.Join(os.MkdirAll(d.Dir, 0o711), os.MkdirAll(folder, 0o700), os.Chown(folder, int(key.UID), -1))
	if err == nil {
		err = d.control(key, "", []string{"CUDA_VISIBLE_DEVICES=" + selector, "CUDA_DEVICE_ORDER=PCI_BUS_ID"}, "-d")
	}
	if err != nil {
		return "", fmt.Errorf("start the MPS daemon: %w", err)
	}
	return variable, nil
}

// KeepOnly stops the daemons that are no longer needed. It asks needed while no daemon can start.
func (d *Daemons) KeepOnly(needed func(Key) bool) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	folders, _ := os.ReadDir(d.Dir) // Most nodes never have any.
	var errs []error
	for _, folder := range folders {
		var key Key
		if _, err := fmt.Sscanf(folder.Name(), folderName, &key.UID, &key.GID, &key.Device); err == nil && !needed(key) {
			errs = append(errs, d.control(key, "quit", nil), os.RemoveAll(d.folder(key)))
		}
	}
	return errors.Join(errs...)
}

// control runs the program. It gets no pipe for output, which a daemon would hold open.
func (d *Daemons) control(key Key, command string, env []string, args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	folder := d.folder(key)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "CUDA_MPS_PIPE_DIRECTORY=" + folder, "CUDA_MPS_LOG_DIRECTORY=" + folder}, env...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	if command != "" {
		cmd.Stdin = strings.NewReader(command + "\n")
	}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: key.UID, Gid: key.GID}
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s %s: %w", program, strings.Join(append(args, command), ""), err)
	}
	return nil
}
