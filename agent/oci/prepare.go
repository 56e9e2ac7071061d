package oci

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/term"
)

// The files in a task's folder, beside config.json.
const (
	scriptName  = "slurm_script"
	envFileName = "environment"
)

// container is a task on its way through the runtime.
type container struct {
	Task
	values
	// folder is the generated bundle.
	folder     string
	runtimeEnv []string
}

func newContainer(t *Task, command []string) *container {
	return &container{Task: *t, values: values{command: command, words: map[byte]string{
		'b': t.Bundle, 'r': t.Bundle, 'm': t.Spool, 'n': t.Node, 'u': t.User, 'U': strconv.Itoa(os.Getuid()),
		'j': strconv.FormatUint(t.Job, 10), 's': t.Step, 't': strconv.Itoa(t.Rank), 'p': strconv.Itoa(os.Getpid()),
	}}}
}

// prepare makes the task's folder, and fills in the patterns that depend on it.
func (c *container) prepare() (err error) {
	if err := os.Setenv("SLURM_CONTAINER", c.Bundle); err != nil {
		return err
	}
	if c.runtimeEnv, err = without(os.Environ(), c.Runtime.RuntimeEnvExclude); err != nil {
		return err
	}
	env, err := without(os.Environ(), c.Runtime.EnvExclude)
	if err != nil {
		return err
	}
	parent := cmp.Or(c.expand(c.Runtime.ContainerPath), c.Spool)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	if c.folder, err = os.MkdirTemp(parent, fmt.Sprintf("task-%d-", c.Rank)); err != nil {
		return err
	}
	c.words['m'] = c.folder
	if kind := c.Runtime.EnvFile; kind != "" {
		c.words['e'] = filepath.Join(c.folder, envFileName)
		if err := os.WriteFile(c.words['e'], envFile(env, kind), 0o600); err != nil {
			return err
		}
	}
	if c.Runtime.IgnoreConfig {
		return nil
	}
	return c.writeBundle(env)
}

func (c *container) writeBundle(env []string) error {
	bundle, err := filepath.Abs(c.Bundle)
	if err != nil {
		return err
	}
	config, err := readConfig(bundle)
	if err != nil {
		return err
	}
	if c.words['r'], err = anchor(config, bundle); err != nil {
		return err
	}
	edits := changes{
		command: c.command, env: env, terminal: term.IsTerminal(0), disableHooks: c.Runtime.DisableHooks,
		folder: c.folder, mountedAt: c.expand(c.Runtime.MountSpoolDir),
	}
	if c.Script {
		script, err := os.ReadFile(c.command[0])
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(c.folder, scriptName), script, 0o700); err != nil {
			return err
		}
		edits.command = slices.Concat([]string{filepath.Join(edits.mountedAt, scriptName)}, c.command[1:])
	}
	edits.apply(config)
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	c.words['b'] = c.folder
	return os.WriteFile(filepath.Join(c.folder, configName), text, 0o600)
}
