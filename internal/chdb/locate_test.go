package chdb

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// install lays out a prefix as a package does.
func install(t *testing.T, build release) (program, lib string) {
	prefix := t.TempDir()
	program, lib = filepath.Join(prefix, "bin", "sluiced"), filepath.Join(prefix, InstallDir, build.fileName())
	for _, path := range []string{program, lib} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return program, lib
}

func TestAnInstalledProgramFindsOnlyTheEngineOfItsRelease(t *testing.T) {
	build := release{version: "1"}
	program, lib := install(t, build)
	if path, found := build.installedWith(program); !found || path != lib {
		t.Errorf("got %q, want %q", path, lib)
	}
	if path, found := (release{version: "2"}).installedWith(program); found {
		t.Errorf("took %s for version 2", path)
	}
}

func TestAnEngineThatAnotherUserPutThereIsPassedOver(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a folder away")
	}
	build := release{version: "1"}
	program, lib := install(t, build)
	if err := os.Chown(filepath.Dir(filepath.Dir(lib)), 65534, 65534); err != nil {
		t.Fatal(err)
	}
	if path, found := build.installedWith(program); found {
		t.Errorf("trusted %s", path)
	}
}
