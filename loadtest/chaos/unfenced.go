package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// The product has no switch that turns the fence off. This program compiles a copy without it.
const (
	fenceFile   = "events/eventlog/log.go"
	fenceOption = "jetstream.WithExpectLastSequencePerSubject(last),"
)

func unfencedBin(workDir string) string { return filepath.Join(workDir, "unfenced") }

func withoutFence(source []byte) ([]byte, error) {
	if bytes.Count(source, []byte(fenceOption)) != 1 {
		return nil, fmt.Errorf("%s does not have %q exactly once", fenceFile, fenceOption)
	}
	return bytes.Replace(source, []byte(fenceOption), nil, 1), nil
}

// buildUnfenced builds the programs into the work folder, and leaves the source tree as it is.
func buildUnfenced(workDir string) error {
	source, err := os.ReadFile(fenceFile)
	if err != nil {
		return fmt.Errorf("-break-fence must run at the top of the source tree: %w", err)
	}
	if source, err = withoutFence(source); err != nil {
		return err
	}
	altered, overlay := filepath.Join(workDir, "log.go"), filepath.Join(workDir, "overlay.json")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {fenceFile: altered}})
	if err := errors.Join(err, os.WriteFile(altered, source, 0o600), os.WriteFile(overlay, replacements, 0o600)); err != nil {
		return err
	}
	say("building a sluiced with no fence")
	return execute(exec.Command("go", "build", "-overlay", overlay, "-o", unfencedBin(workDir)+"/", "./tools/sluice", "./tools/sluiced"))
}
