package oci

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	configName     = "config.json"
	maxConfigBytes = 16 << 20
)

// object is a part of config.json. It has no struct, so that fields of any version pass through.
type object = map[string]any

// changes are what a task makes of its bundle's configuration.
type changes struct {
	command, env []string
	terminal     bool
	// folder is the task's, and mountedAt is where the container sees it.
	folder, mountedAt string
	disableHooks      []string
}

func readConfig(bundle string) (object, error) {
	file, err := os.Open(filepath.Join(bundle, configName))
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	text, err := io.ReadAll(io.LimitReader(file, maxConfigBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxConfigBytes {
		return nil, fmt.Errorf("%s is over %d MiB", file.Name(), maxConfigBytes>>20)
	}
	var config object
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	decoder.UseNumber() // Limits go up to 2^64-1.
	if err := decoder.Decode(&config); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return config, nil
}

// anchor makes the paths in a configuration independent of its bundle, and returns that of its root.
func anchor(config object, bundle string) (string, error) {
	root, _ := config["root"].(object)
	rootfs, _ := root["path"].(string)
	if rootfs == "" {
		return "", errors.New(configName + " has no root.path")
	}
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(bundle, path)
	}
	root["path"] = absolute(rootfs)
	for _, item := range listAt(config, "mounts") {
		mount, _ := item.(object)
		options := listAt(mount, "options")
		bound := mount["type"] == "bind" || slices.Contains(options, "bind") || slices.Contains(options, "rbind")
		if source, _ := mount["source"].(string); bound {
			mount["source"] = absolute(source)
		}
	}
	return absolute(rootfs), nil
}

func listAt(parent object, key string) []any {
	list, _ := parent[key].([]any)
	return list
}

func (c *changes) apply(config object) {
	process, _ := config["process"].(object)
	if process == nil {
		process = object{"cwd": "/"}
	}
	// The bundle's variables are defaults for the job's.
	env := slices.Clone(c.env)
	for _, item := range listAt(process, "env") {
		entry, _ := item.(string)
		name, _, valid := strings.Cut(entry, "=")
		if valid && !slices.ContainsFunc(c.env, func(own string) bool { return strings.HasPrefix(own, name+"=") }) {
			env = append(env, entry)
		}
	}
	process["args"], process["env"], process["terminal"] = c.command, env, c.terminal
	config["process"] = process
	config["mounts"] = append(listAt(config, "mounts"),
		object{"destination": c.mountedAt, "type": "bind", "source": c.folder, "options": []string{"bind"}})
	hooks, _ := config["hooks"].(object)
	for _, kind := range c.disableHooks {
		delete(hooks, kind)
	}
	// The container stays in its step's cgroup.
	linux, _ := config["linux"].(object)
	delete(linux, "cgroupsPath")
}

// without returns the entries of env that do not match an expression, which may be empty.
func without(env []string, expression string) ([]string, error) {
	if expression == "" {
		return env, nil
	}
	excluded, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(env), excluded.MatchString), nil
}

// envFile spells env as CreateEnvFile says.
func envFile(env []string, kind string) []byte {
	var text []byte
	for _, entry := range env {
		if kind == "null" {
			text = append(append(text, entry...), 0)
		} else if !strings.Contains(entry, "\n") {
			text = append(append(text, entry...), '\n')
		}
	}
	return text
}
