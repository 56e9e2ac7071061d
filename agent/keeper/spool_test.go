package keeper

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSpoolAvoidsNoexec(t *testing.T) {
	noexec := t.TempDir()
	if err := unix.Mount("tmpfs", noexec, "tmpfs", unix.MS_NOEXEC, ""); err != nil {
		t.Skipf("needs the right to mount: %v", err)
	}
	defer func() { _ = unix.Unmount(noexec, unix.MNT_DETACH) }()
	var warnings bytes.Buffer
	log := slog.New(slog.NewTextHandler(&warnings, nil))
	if _, err := openSpool(log, noexec); err == nil || !strings.Contains(err.Error(), noexec+" is mounted noexec") {
		t.Errorf("with no other folder: %v", err)
	}
	s, err := openSpool(log, noexec, "/tmp")
	if err != nil {
		t.Fatal(err)
	}
	if filepath.Dir(s.dir) != "/tmp" || !strings.Contains(warnings.String(), "noexec") {
		t.Errorf("the spool is %s, after the warning %q", s.dir, &warnings)
	}
	if err := s.remove(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(s.dir); err == nil {
		t.Error("the spool is still there")
	}
}
