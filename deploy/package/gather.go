package main

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"debug/elf"
	"encoding/gob"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/deploy/package/pages"
	"github.com/sluice-hpc/sluice/internal/chdb"
	"github.com/sluice-hpc/sluice/tools/commands"
)

// documents are installed as they lie in the repository, so that their links hold.
var documents = []string{
	"README.md", "docs/*.md", "docs/commands/*.md", "docs/images/*", "docs/examples/*.sh", "docs/examples/*.lua",
	"deploy/cloud/*.sh", "deploy/cloud/providers/*.sh",
}

// gather builds the programs in scratch, and collects all else that is installed with them.
func gather(ctx context.Context, scratch string) (r release, err error) {
	r.client, r.server = filepath.Join(scratch, "sluice"), filepath.Join(scratch, "sluiced")
	r.commands = pages.Describe(commands.All())
	if r.engine, err = chdb.Fetch(ctx, os.Stderr); err != nil {
		return r, err
	}
	log.Print("building the programs")
	// A static client starts sooner. The server needs cgo for the machine's user database and for NVML.
	for program, cgo := range map[string]string{r.client: "0", r.server: "1"} {
		_, err := output(ctx, []string{"CGO_ENABLED=" + cgo}, "go", "build", "-trimpath", "-buildvcs=auto", "-o", program, "./tools/"+filepath.Base(program))
		if err != nil {
			return r, err
		}
	}
	if r.verbs, err = serverVerbs(ctx); err != nil {
		return r, err
	}
	if r.version, r.date, err = stamp(r.server); err != nil {
		return r, err
	}
	if r.glibc, err = glibcNeeded(r.server, r.engine); err != nil {
		return r, err
	}
	if r.units, err = readFiles("deploy/systemd/*.service"); err != nil {
		return r, err
	}
	if r.documents, err = readFiles(documents...); err != nil {
		return r, err
	}
	log.Print("collecting the licences")
	r.licences, err = licences(ctx, r, filepath.Join(scratch, "state"))
	return r, err
}

func output(ctx context.Context, env []string, name string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, name, args...)
	command.Env, command.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", name, args[0], err)
	}
	return out, nil
}

// serverVerbs reads what tools/sluiced/tables.go writes.
func serverVerbs(ctx context.Context) (verbs []pages.Page, err error) {
	encoded, err := output(ctx, []string{"CGO_ENABLED=1"}, "go", "run", "-trimpath", "-tags", "tables", "./tools/sluiced")
	if err != nil {
		return nil, err
	}
	err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&verbs)
	return verbs, err
}

// stamp returns the version that "sluice version" prints, and the time of the commit.
func stamp(program string) (version string, date time.Time, err error) {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return "", date, err
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			date, err = time.Parse(time.RFC3339, setting.Value)
			return strings.TrimPrefix(info.Main.Version, "v"), date, err
		}
	}
	return "0.0.0-devel", time.Now().Truncate(time.Second), nil
}

// glibcNeeded returns the oldest C library that has every symbol which the files take from it.
func glibcNeeded(paths ...string) (string, error) {
	newest := 0
	for _, path := range paths {
		file, err := elf.Open(path)
		if err != nil {
			return "", err
		}
		symbols, err := file.ImportedSymbols()
		_ = file.Close() // It was only read.
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		for _, symbol := range symbols {
			var minor int
			if _, err := fmt.Sscanf(symbol.Version, "GLIBC_2.%d", &minor); err == nil {
				newest = max(newest, minor)
			}
		}
	}
	return fmt.Sprintf("2.%d", newest), nil
}

// readFiles returns the texts by path. A pattern that matches nothing is a mistake.
func readFiles(patterns ...string) (map[string]string, error) {
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern) // A bad pattern matches nothing.
		if len(paths) == 0 {
			return nil, fmt.Errorf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			texts[path] = string(text)
		}
	}
	return texts, nil
}
